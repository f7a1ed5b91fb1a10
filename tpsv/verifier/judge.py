"""A model and a policy together: it gathers an attempt's evidence, and applies the rule."""

import math
from dataclasses import dataclass, replace

from tpsv.decision.evidence import Gate
from tpsv.decision.policy import Policy, Thresholds
from tpsv.decision.rule import decide
from tpsv.model.model import Model
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.verifier.evidence import weigh
from tpsv.verifier.reference_index import Normaliser
from tpsv.verifier.results import Verification

MAX_ATTEMPT_SECONDS = 60


@dataclass(frozen=True)
class Judge:
    model: Model
    policy: Policy
    thresholds: Thresholds

    def verify(
        self,
        prompt: str,
        test: AnalysedUtterance | None,
        voiceprint: Voiceprint,
        normalise: Normaliser,
        *,
        is_heard_before: bool = False,
    ) -> Verification:
        measured = weigh(self.model, test, voiceprint, normalise)
        evidence = replace(measured.evidence, is_heard_before=is_heard_before)
        reason = decide(evidence, self.policy, self.thresholds)
        posterior = measured.measures.get("equation_1", math.nan)
        return Verification(
            reason.decision,
            reason,
            reason.message,
            prompt,
            measured.evidence.scores.get(Gate.SPEAKER),
            measured.evidence.scores.get(Gate.TEXT),
            posterior if math.isfinite(posterior) else None,
            self.thresholds[Gate.SPEAKER],
            self.thresholds[Gate.TEXT],
            test.words if isinstance(test, AlignedUtterance) else (),
            int(measured.measures.get("references", 0)),
        )

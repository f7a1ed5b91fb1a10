"""A model and a policy together: it gathers an attempt's evidence, and applies the rule."""

import math
from dataclasses import dataclass, replace
from typing import Self

from msgspec import structs

from tpsv.cohort.references import ReferenceSource
from tpsv.decision.evidence import Gate
from tpsv.decision.policy import Policy, Thresholds
from tpsv.decision.reasons import Reason
from tpsv.decision.rule import decide, decide_in_login
from tpsv.decision.unsure import Unsure
from tpsv.engine.evidence import Measurement, weigh
from tpsv.engine.results import Verification
from tpsv.engine.voice import channel_of
from tpsv.errors import TpsvError
from tpsv.model.model import Model
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance
from tpsv.scoring.voiceprint import Voiceprint

MAX_ATTEMPT_SECONDS = 60
_STRICT_SHARE_OF_FAR = 0.5


@dataclass(frozen=True)
class Judge:
    model: Model
    policy: Policy
    thresholds: Thresholds
    unsure: Unsure

    @property
    def id(self) -> str:
        """Two answers are judged together only by judges that have the same."""
        return f"{self.model.id} {[self.thresholds[gate] for gate in Gate]} {self.unsure}"

    def speaking(self, language: str | None) -> Self:
        return replace(self, model=self.model.speaking(language))

    def message(self, reason: Reason) -> str:
        return self.model.language.messages.get(reason.value, reason.message)

    def stricter(self, far: float | None = None, *, strict: bool = False) -> Self:
        """For one login. A threshold of the config's is raised as far as the model's would be."""
        usual, voice = self.policy.far, self.model.voice_calibration
        if far is not None and not far <= usual:
            raise TpsvError(
                "bad_far", f"A challenge's `far` can only be below the usual {usual:g}."
            )
        judge, far = self, usual if far is None else far
        if strict:
            far = min(far, max(_STRICT_SHARE_OF_FAR * usual, voice.lowest_far))
            least_snr = max(self.policy.min_snr, self.policy.poor_snr)
            policy = structs.replace(self.policy, needs_like_channel=True, min_snr=least_snr)
            clone = max(self.thresholds[Gate.CLONE], voice.clones.strict_threshold)
            judge = replace(self, policy=policy, thresholds={**self.thresholds, Gate.CLONE: clone})
        if far == usual:
            return judge
        threshold = voice.threshold(far)
        if self.policy.speaker_threshold is not None:
            threshold += self.thresholds[Gate.SPEAKER] - voice.threshold(usual)
        thresholds = {**judge.thresholds, Gate.SPEAKER: threshold}
        unsure = self.usual_range(far) if self.unsure else Unsure()
        return replace(judge, thresholds=thresholds, unsure=unsure)

    def usual_range(self, far: float) -> Unsure:
        """The model's own range around the threshold for that rate."""
        return self.model.voice_calibration.unsure_range(far) if self.policy.ask_twice else Unsure()

    def verify(
        self,
        prompt: str,
        test: AnalysedUtterance | None,
        voiceprint: Voiceprint,
        source: ReferenceSource,
    ) -> Verification:
        """One answer by itself, which is never asked for a second."""
        return self.verdict(prompt, test, weigh(self.model, test, voiceprint, source))

    def verdict(
        self, prompt: str, test: AnalysedUtterance | None, measured: Measurement
    ) -> Verification:
        reason = decide(measured.evidence, self.policy, self.thresholds)
        return self._result(prompt, test, measured, reason, self.thresholds[Gate.SPEAKER])

    def verify_in_login(
        self,
        prompt: str,
        test: AnalysedUtterance | None,
        voiceprint: Voiceprint,
        source: ReferenceSource,
        *,
        is_heard_before: bool,
        first_score: float | None,
        stand_in_score: float | None,
    ) -> Verification:
        """An answer to a challenge. `stand_in_score` takes the place of its speaker score."""
        measured = weigh(self.model, test, voiceprint, source)
        scores = dict(measured.evidence.scores)
        if stand_in_score is not None and Gate.SPEAKER in scores:
            scores[Gate.SPEAKER] = stand_in_score
        evidence = replace(measured.evidence, is_heard_before=is_heard_before, scores=scores)
        decided = decide_in_login(evidence, self.policy, self.thresholds, self.unsure, first_score)
        result = self._result(prompt, test, replace(measured, evidence=evidence), *decided)
        return replace(result, is_second_answer=first_score is not None)

    def _result(
        self,
        prompt: str,
        test: AnalysedUtterance | None,
        measured: Measurement,
        reason: Reason,
        speaker_threshold: float,
    ) -> Verification:
        posterior = measured.posterior_score
        return Verification(
            reason.decision,
            reason,
            self.message(reason),
            prompt,
            measured.evidence.scores.get(Gate.SPEAKER),
            measured.evidence.scores.get(Gate.TEXT),
            posterior if math.isfinite(posterior) else None,
            speaker_threshold,
            self.thresholds[Gate.TEXT],
            test.words if isinstance(test, AlignedUtterance) else (),
            len(measured.voice.embedding.references) if measured.voice else 0,
            clone_score=measured.evidence.scores.get(Gate.CLONE),
            clone_threshold=self.thresholds[Gate.CLONE],
            channel=channel_of(test) if test else None,
            language=self.model.language.code,
            model=self.model.id,
        )

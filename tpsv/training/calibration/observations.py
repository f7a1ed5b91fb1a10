"""Gathers the evidence of every trial of a list, for calibration to weigh."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tpsv.audio.degrade import degradation
from tpsv.corpus.trials import TrialList
from tpsv.decision.evidence import Evidence, Gate
from tpsv.decision.policy import read_policy
from tpsv.decision.rule import why_unfit
from tpsv.errors import TpsvError
from tpsv.evaluation.runner import Runner
from tpsv.model.model import Model
from tpsv.parallel import Progress
from tpsv.scoring.text.word_order import has_swapped_words
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.units import Floats
from tpsv.verifier.enrolment.enrol import align_takes
from tpsv.verifier.enrolment.takes import Take
from tpsv.verifier.enrolment.voiceprint import build_voiceprint
from tpsv.verifier.evidence import Measurement, measure

Observations: TypeAlias = NDArray[np.void]
"""A record for each trial that is fit to judge: `_LABELS`, its `Evidence`, and its measures."""

_LABELS = [("kind", "S16"), ("band", "S8"), ("claimed", "u4"), ("spoken_by", "u4")]
_EVIDENCE = {f"evidence.{each.name}": each.name for each in fields(Evidence)[:-1]}


def observe(
    model: Model, trial_list: TrialList, condition: str, progress: Progress
) -> Observations:
    """Speakers are numbered alike under every condition; so is each impostor who has no name."""
    runner = Runner(model, trial_list, degradation(condition), progress)
    voiceprints, _ = runner.enrol(partial(_voiceprint, model))
    speakers = [row.speaker for row in trial_list.enrolments]
    spoken_by = [trial_list.speaker_of.get(trial.path, trial.audio) for trial in trial_list.trials]
    numbers = {speaker: n for n, speaker in enumerate(dict.fromkeys(speakers + spoken_by))}
    policy, rows = read_policy(), []
    names: list[str] = []
    for place, each in runner.score(voiceprints, partial(_measure, model)):
        if isinstance(each, Measurement) and each.band and not why_unfit(each.evidence, policy):
            trial = trial_list.trials[place]
            labels = trial.kind, each.band, numbers[trial.speaker], numbers[spoken_by[place]]
            evidence = (getattr(each.evidence, name) for name in _EVIDENCE.values())
            rows.append((*labels, *evidence, *each.measures.values()))
            names = list(each.measures)
    return np.array(rows, _LABELS + [(name, "f4") for name in (*_EVIDENCE, *names)])


def evidence_of(trials: Observations, scores: Mapping[Gate, Floats]) -> Iterator[Evidence]:
    own_scores = zip(*(column.tolist() for column in scores.values()), strict=True)
    for row, own in zip(trials[list(_EVIDENCE)].tolist(), own_scores, strict=True):
        known = dict(zip(_EVIDENCE.values(), row, strict=True))
        yield Evidence(**known, scores=dict(zip(scores, own, strict=True)))


def _voiceprint(model: Model, speaker: str, takes: Sequence[Take]) -> Voiceprint:
    aligned = align_takes(model, takes)
    if not aligned:
        raise TpsvError("too_little_speech", f"No take of {speaker} can be used.")
    return build_voiceprint(model, aligned)


def _measure(model: Model, test: AnalysedUtterance | None, voiceprint: Voiceprint) -> Measurement:
    """There is no text score yet to say when the search for swapped words may be skipped."""
    measured = measure(model, test, voiceprint)
    is_swapped = isinstance(test, AlignedUtterance) and has_swapped_words(test)
    return replace(measured, evidence=replace(measured.evidence, has_swapped_words=is_swapped))

"""Gathers the evidence of every trial of a list, for calibration to weigh."""

import math
from collections.abc import Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tpsv.audio.degrade import degradation
from tpsv.audio.recording import Band
from tpsv.corpus.trials import TrialList
from tpsv.errors import TpsvError
from tpsv.evaluation.runner import Runner
from tpsv.model.model import Model
from tpsv.parallel import Progress
from tpsv.speaker.voiceprint import Voiceprint
from tpsv.verifier.adaptation import build_voiceprint
from tpsv.verifier.decision import Judge
from tpsv.verifier.enrolment import hear_unchecked
from tpsv.verifier.evidence import shared_band, text_evidence, voice_evidence
from tpsv.verifier.policy import Thresholds, read_policy
from tpsv.verifier.speech import Attempt
from tpsv.verifier.takes import Take

Observations: TypeAlias = NDArray[np.void]
"""A record for each trial that is fit to judge: `LABELS`, and a field for each measure."""

LABELS = [("kind", "S16"), ("band", "S8"), ("claimed", "u4"), ("spoken_by", "u4")]


def observe(
    model: Model, trial_list: TrialList, condition: str, progress: Progress
) -> Observations:
    """Speakers are numbered alike under every condition; so is each impostor who has no name."""
    runner = Runner(model, trial_list, degradation(condition), progress)
    voiceprints, _ = runner.enrol(partial(_voiceprint, model))
    # The model has no thresholds yet, and none are needed to tell what is fit to judge.
    judge = Judge(model, read_policy(), Thresholds(math.inf, math.inf))
    speakers = [row.speaker for row in trial_list.enrolments]
    spoken_by = [trial_list.speaker_of.get(trial.path, trial.audio) for trial in trial_list.trials]
    numbers = {speaker: n for n, speaker in enumerate(dict.fromkeys(speakers + spoken_by))}
    rows = []
    names: list[str] = []
    for place, outcome in runner.score(voiceprints, partial(_evidence, judge)):
        if isinstance(outcome, tuple):
            trial, (band, evidence) = trial_list.trials[place], outcome
            people = numbers[trial.speaker], numbers[spoken_by[place]]
            rows.append((trial.kind, band, *people, *evidence.values()))
            names = list(evidence)
    return np.array(rows, LABELS + [(name, "f4") for name in names])


def _voiceprint(model: Model, speaker: str, takes: Sequence[Take]) -> Voiceprint:
    readings = hear_unchecked(model, takes)
    if not readings:
        raise TpsvError("too_little_speech", f"No take of {speaker} can be used.")
    return build_voiceprint(readings)


def _evidence(
    judge: Judge, _: str, attempt: Attempt, voiceprint: Voiceprint
) -> tuple[Band, dict[str, float]] | None:
    reading = attempt.reading
    if reading is None or judge.unfit(attempt):
        return None
    band = shared_band(reading, voiceprint)
    if band is None:
        return None
    voice = voice_evidence(reading, voiceprint.bands[band], band)
    return band, voice | text_evidence(reading, voiceprint)

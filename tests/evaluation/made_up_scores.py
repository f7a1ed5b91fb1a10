"""Builds the scores of a trial list that has no audio."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tpsv.corpus.trials import Kind, Trial, TrialList
from tpsv.decision.evidence import Evidence, Gate
from tpsv.evaluation.results import Scores

GOOD = Evidence(speech_seconds=3, snr=35, phonemes=30, word_seconds=3, voice_seconds=2.5)


def evidence_of(speaker, clone=5.0, text=5.0):
    return replace(GOOD, scores={Gate.TEXT: text, Gate.SPEAKER: speaker, Gate.CLONE: clone})


def scores_of(
    rows, sex_of=None, speaker_of=None, prompt="a prompt", clones=None, systems=None, **fields
):
    """Rows are (speaker, kind, speaker_score, text_score), with all thresholds at zero."""
    trials = tuple(
        Trial(
            speaker,
            f"./{n}.wav",
            Path(f"{n}.wav"),
            prompt,
            Kind(kind),
            systems[n] if systems else "",
        )
        for n, (speaker, kind, _, _) in enumerate(rows)
    )
    voice, words = np.array([row[2:] for row in rows], dtype=np.float32).T
    clone = np.where(np.isnan(voice), np.nan, 9.0) if clones is None else np.array(clones, float)
    failed = fields.get("failed_enrolments", {})
    reasons = np.select(
        [
            [trial.speaker in failed for trial in trials],
            np.isnan(voice),
            words < 0,
            voice < 0,
            clone < 0,
        ],
        ["not_enrolled", "too_short", "wrong_text", "wrong_speaker", "likely_clone"],
        "verified",
    ).tolist()
    decisions = [{"verified": "accept", "too_short": "retry"}.get(r, "reject") for r in reasons]
    defaults = {
        "thresholds": dict.fromkeys(Gate, 0.0),
        "failed_enrolments": {},
        "model": "tiny",
        "degradation": None,
        "compared": {},
    }
    trial_list = TrialList(Path("list"), (), trials, sex_of or {}, speaker_of or {})
    columns = {"speaker_score": voice, "text_score": words, "clone_score": clone}
    columns |= {"margin": np.min([*columns.values()], axis=0), "posterior_score": voice + words}
    return Scores(trial_list, columns, decisions, reasons, **defaults | fields)

"""What confirmed answers do for honest people on a new channel, and for impostors and clones.

Usage: python benchmarks/learning.py DATA_FOLDER channels|wrong|clones

DATA_FOLDER is that of clones.py. The store is empty. TPSV_MODEL chooses the model. For other days,
run `tpsv evaluate LIST --learn 2 --references 0`.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
from clones import CLIPS_A_SYSTEM, REAL, TAKES, clips, enrolled, evidence_of

from tpsv.audio.decode import load_audio
from tpsv.audio.degrade import CLEAN, degradation
from tpsv.cohort.references import no_references
from tpsv.corpus.trials import Kind, TrialList, read_trial_list
from tpsv.decision.evidence import Gate
from tpsv.decision.reasons import Reason
from tpsv.decision.rule import decide
from tpsv.engine.answer import analyse_prompted
from tpsv.engine.enrolment.takes import Take, TakeLabels
from tpsv.engine.judge import Judge
from tpsv.engine.learning import Learnable, check_confirmed, with_learned
from tpsv.engine.loading import load_judge
from tpsv.engine.voice import speaker_score
from tpsv.evaluation.runner import Runner
from tpsv.evaluation.simulated_store import Claim
from tpsv.parallel import no_progress
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance, analyse_without_text
from tpsv.scoring.voiceprint import Voiceprint

LIST = "voxforge"
CONFIRMED, IMPOSTORS = 2, 8
NEW_CHANNELS = ("telephone", "line:4", "noise-15")
"""Of the answers. The enrolment is clean."""

Answers = dict[str, list[AnalysedUtterance | None]]


def voiceprints_of(judge: Judge, listed: TrialList) -> dict[str, Voiceprint]:
    runner = Runner(judge.model, listed, degradation(CLEAN), no_progress)
    return runner.enrol(partial(enrolled, judge))[0]


def answers_of(judge: Judge, listed: TrialList, channel: str) -> Answers:
    """Of those who have more than are confirmed."""
    answers: Answers = defaultdict(list)
    for trial in listed.trials:
        if trial.kind == Kind.TARGET_CORRECT:
            samples = degradation(channel).test(load_audio(trial.path, max_seconds=60))
            answers[trial.speaker].append(analyse_prompted(judge.model, samples, trial.prompt))
    return {name: own for name, own in answers.items() if len(own) > CONFIRMED}


def impostors_of(listed: TrialList, name: str, others: Iterable[str]) -> list[str]:
    alike = [o for o in others if o != name and listed.sex_of[o] == listed.sex_of[name]]
    return Random(name).sample(alike, min(IMPOSTORS, len(alike)))


def confirm(
    judge: Judge, voiceprint: Voiceprint, answers: Iterable[AnalysedUtterance | None]
) -> Voiceprint:
    for answer in answers:
        checked = check_confirmed(judge, answer, voiceprint, no_references)
        if isinstance(checked, Learnable):
            takes = {str(len(voiceprint.learned)): checked.take}
            voiceprint = with_learned(judge.model, voiceprint, takes)
    return voiceprint


def passes(
    judge: Judge, test: AnalysedUtterance | None, voiceprints: Sequence[Voiceprint]
) -> list[bool]:
    evidence = (evidence_of(judge, test, each, Claim("", None)) for each in voiceprints)
    return [decide(each, judge.policy, judge.thresholds) is Reason.OK for each in evidence]


def cell(rows: Sequence[Sequence[bool]]) -> str:
    return " → ".join(f"{100 * share:.1f}" for share in np.mean(rows, axis=0)) + f" ({len(rows)})"


def measure_channels(judge: Judge, data: Path) -> Iterator[str]:
    yield "| answers | learned | new channel | old channel | impostors, new channel |"
    listed = read_trial_list(data / LIST)
    voiceprints, usual = voiceprints_of(judge, listed), answers_of(judge, listed, CLEAN)
    for new in NEW_CHANNELS:
        answers, rows = answers_of(judge, listed, new), defaultdict[str, list[list[bool]]](list)
        for name in answers.keys() & voiceprints.keys():
            both = voiceprints[name], confirm(judge, voiceprints[name], answers[name][:CONFIRMED])
            rows["learned"] += [[n < len(both[1].learned)] for n in range(CONFIRMED)]
            rows["new"] += [passes(judge, t, both) for t in answers[name][CONFIRMED:]]
            rows["old"] += [passes(judge, t, both) for t in usual[name][CONFIRMED:]]
            for other in impostors_of(listed, name, answers):
                rows["impostors"] += [passes(judge, t, both) for t in answers[other][-2:]]
        yield f"| `{new}` | {' | '.join(map(cell, rows.values()))} |"


def measure_wrong(judge: Judge, data: Path) -> Iterator[str]:
    """One impostor is confirmed once, and then with all but their last answer."""
    yield "| learned | passes: before, after one, after all | within reach |"
    listed, rows = read_trial_list(data / LIST), defaultdict(list)
    voiceprints, answers = voiceprints_of(judge, listed), answers_of(judge, listed, CLEAN)
    many = [name for name, own in answers.items() if len(own) > 2 * CONFIRMED]
    floor = judge.thresholds[Gate.SPEAKER] - judge.model.voice_calibration.reach
    for name, voiceprint in voiceprints.items():
        for other in impostors_of(listed, name, many):
            first, *more, last = answers[other]
            once = confirm(judge, voiceprint, [first])
            rows["learned"].append([bool(once.learned)])
            rows["passes"].append(
                passes(judge, last, [voiceprint, once, confirm(judge, once, more)])
            )
            if isinstance(last, AlignedUtterance):
                score = speaker_score(judge.model, last, voiceprint, no_references)
                rows["reach"].append([score >= floor])
    yield f"| {' | '.join(map(cell, rows.values()))} |"


def measure_clones(judge: Judge, data: Path) -> Iterator[str]:
    """Of victims with enough real clips. Two are learned, and the rest are the enrolment."""
    yield "| clones pass | confirmed clones learned |"
    # No text is known, so the words are taken to be right.
    lax = replace(judge, thresholds={**judge.thresholds, Gate.TEXT: -np.inf})
    passed, learned = [], []
    for folder in sorted((data / "clones").glob("*/*")):
        real = [load_audio(p, max_seconds=60) for p in clips(folder / REAL, TAKES + CONFIRMED)]
        if len(real) <= 2 * CONFIRMED or folder.parent.name == "ljspeech":
            continue
        takes = [Take("", "", TakeLabels(()), each) for each in real[CONFIRMED:]]
        voiceprint, heard = (
            enrolled(judge, "", takes),
            partial(analyse_without_text, judge.model.aligner),
        )
        both = voiceprint, confirm(lax, voiceprint, map(heard, real[:CONFIRMED]))
        for system in (each for each in sorted(folder.iterdir()) if each.name != REAL):
            for path in clips(system, CLIPS_A_SYSTEM):
                clone = heard(load_audio(path, max_seconds=60))
                passed.append(passes(judge, clone, both))
                checked = check_confirmed(lax, clone, voiceprint, no_references)
                learned.append([isinstance(checked, Learnable)])
    yield f"| {cell(passed)} | {cell(learned)} |"


def main(data: str, part: str) -> None:
    parts = {"channels": measure_channels, "wrong": measure_wrong, "clones": measure_clones}
    for row in parts[part](load_judge(), Path(data)):
        print(row, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""What enrolling without text costs, and how often flags and `identify` are right.

Usage: python benchmarks/imported.py LIST_FOLDER ...

TPSV_MODEL chooses the model. For the flags, every other speaker is put on the watchlist from their
enrolment takes, and the rest are imported. Each test recording is then screened, and identified.
"""

import sys
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tpsv import Verifier
from tpsv.audio.decode import load_audio
from tpsv.audio.degrade import CLEAN, degradation
from tpsv.cohort.references import no_references
from tpsv.corpus.records import Corpus, Utterance
from tpsv.corpus.trials import Kind, Trial, TrialList, read_trial_list
from tpsv.decision.evidence import Gate
from tpsv.decision.reasons import Reason
from tpsv.decision.rule import decide
from tpsv.engine.answer import analyse_answer
from tpsv.engine.enrolment.enrol import enrol
from tpsv.engine.enrolment.takes import Take, untranscribed
from tpsv.engine.enrolment.voiceprint import build_voiceprint
from tpsv.engine.evidence import weigh
from tpsv.engine.judge import Judge
from tpsv.engine.loading import load_judge
from tpsv.engine.untranscribed import joined
from tpsv.errors import TpsvError
from tpsv.evaluation.rates import equal_error_rate
from tpsv.evaluation.runner import Runner
from tpsv.evaluation.simulated_store import Claim
from tpsv.operations.importing import import_corpus
from tpsv.parallel import map_work, no_progress
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance
from tpsv.scoring.voiceprint import Voiceprint

KINDS = (Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT)
TESTS_A_SPEAKER = 8
RATES = (0.01, 0.1)


def without_text(judge: Judge, speaker: str, takes: Sequence[Take]) -> Voiceprint:
    """The takes are joined, as one old call would be."""
    return enrol(
        judge, speaker, untranscribed(speaker, joined(t.samples for t in takes))
    ).voiceprint


def outcome(
    judge: Judge, test: AnalysedUtterance | None, own: Voiceprint, _: Claim
) -> tuple[float, bool]:
    evidence = weigh(judge.model, test, own, no_references).evidence
    is_accepted = decide(evidence, judge.policy, judge.thresholds) is Reason.OK
    return evidence.scores.get(Gate.SPEAKER, -99), is_accepted


def cost_of_no_text(judge: Judge, listed: TrialList) -> str:
    """To set beside `tpsv evaluate --references 0`."""
    trials = tuple(trial for trial in listed.trials if trial.kind in KINDS)
    listed = TrialList(listed.folder, listed.enrolments, trials, listed.sex_of, listed.speaker_of)
    runner = Runner(judge.model, listed, degradation(CLEAN), no_progress)
    voiceprints, failed = runner.enrol(partial(without_text, judge))
    found = defaultdict(list)
    for place, each in runner.score(voiceprints, partial(outcome, judge)):
        if not isinstance(each, TpsvError):
            found[trials[place].kind].append(each)
    genuine, impostors = (np.array(found[kind]) for kind in KINDS)
    return (
        f"no text: EER {100 * equal_error_rate(genuine[:, 0], impostors[:, 0]):.2f}, accepted "
        f"{100 * genuine[:, 1].mean():.1f} / {100 * impostors[:, 1].mean():.2f}, "
        f"{len(failed)} refused"
    )


def screened(item: tuple[Verifier, Sequence[Trial]]) -> dict[str, list[bool]]:
    """For one person's tests, whether each thing happened."""
    verifier, trials = item
    model, name, found, tests = verifier.model, trials[0].speaker, defaultdict(list), []
    is_enrolled = verifier.store.find(name) is not None
    for trial in trials:
        samples = load_audio(trial.path, max_seconds=60)
        [test] = analyse_answer(model, samples, [model.language.transcribe(trial.prompt)])
        tests += [test] if isinstance(test, AlignedUtterance) and test.has_voice else []
        flags = [flag.name for flag in verifier.screening.of_answer(test)]
        named = verifier.identify(trial.path)
        if is_enrolled:
            found["innocent answers flagged"].append(bool(flags))
            found["speakers ranked first"].append([c.speaker for c in named.ranking[:1]] == [name])
            found["speakers named"].append(named.speaker == name)
        else:
            found["watched answers flagged"].append(name in flags)
            found["strangers named"].append(bool(named))
    tests = [test for test in tests if test.spectrogram.bands]
    twins = verifier.screening.of_enrolment("new", build_voiceprint(model, tests), tests)
    kinds = {(flag.kind, flag.name == name) for flag in twins}
    if is_enrolled:
        found["second names flagged"].append(("same_voice", True) in kinds)
        found["innocent enrolments flagged as watched"].append(("watchlist", False) in kinds)
    else:
        found["watched enrolments flagged"].append(("watchlist", True) in kinds)
    found["enrolments flagged as someone else"].append(("same_voice", False) in kinds)
    return found


def fill(verifier: Verifier, listed: TrialList) -> None:
    takes = defaultdict(list)
    for row in listed.enrolments:
        takes[row.speaker].append(Utterance(row.audio, row.speaker, row.path, row.text))
    enrolled = tuple(each for name in [*takes][::2] for each in takes[name])
    import_corpus(verifier, Corpus(listed.folder, enrolled, ()))
    for name in [*takes][1::2]:
        verifier.watchlist.add(name, [each.path for each in takes[name]])


def flags(verifier: Verifier, listed: TrialList) -> str:
    tests, found = defaultdict(list), defaultdict[str, list[bool]](list)
    for trial in listed.trials:
        if trial.kind == Kind.TARGET_CORRECT:
            tests[trial.speaker].append(trial)
    items = [(verifier, own[-TESTS_A_SPEAKER:]) for own in tests.values()]
    for own in map_work(screened, items, "Screening"):
        for what, happened in own.items():
            found[what] += happened
    return "\n".join(f"{what}: {sum(each)} of {len(each)}" for what, each in sorted(found.items()))


def measure(listed: TrialList, folder: Path) -> None:
    print(listed.folder.name, cost_of_no_text(load_judge(), listed), sep="\n", flush=True)
    for rate in RATES:
        (config := folder / "policy.toml").write_text(f"false_alarms = {rate}\nfar = {rate}")
        with Verifier(folder / "voices.db", key_file=folder / "key", config=config) as verifier:
            if not verifier.speakers():
                fill(verifier, listed)
            print(f"At {rate}:", flags(verifier, listed), sep="\n", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        with TemporaryDirectory() as temporary:
            measure(read_trial_list(name), Path(temporary))

"""Acceptance rates on shared channels, in stores of several sizes, as rows of Markdown.

Usage: python benchmarks/channels.py DATA_FOLDER [LIST:CHANNEL ...]

DATA_FOLDER is laid out for configs/english.toml, with the two lists of make_lists.py. CHANNEL is a
name that `--degrade` takes, or one of `SOX_CHANNELS`. Those need the program sox, and share no code
with the channels that tpsv trains and calibrates on. TPSV_MODEL chooses the model.
"""

import random
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from pathlib import Path

import numpy as np
from tpsv.enrolled.reference_index import list_references, no_references

from tpsv.audio.channels.drawing import with_length
from tpsv.audio.degrade import CLEAN, Degradation, degradation
from tpsv.corpus.trials import Kind, TrialList, read_trial_list
from tpsv.decision.reasons import Reason
from tpsv.decision.rule import decide
from tpsv.engine.enrolment.enrol import enrol
from tpsv.engine.enrolment.takes import Take
from tpsv.engine.evidence import measure, with_scores
from tpsv.engine.judge import Judge
from tpsv.engine.loading import load_judge
from tpsv.evaluation.runner import Runner
from tpsv.evaluation.simulated_store import Claim, SimulatedStore
from tpsv.parallel import no_progress
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.units import Samples

# Each is a format to pass through, and effects.
SOX_CHANNELS = {
    "overdrive": ("", "gain -6 overdrive 25 40"),
    "freeverb": ("", "gain -6 reverb 50 40 50"),
    "slap-echo": ("", "echo 0.7 0.6 45 0.45"),
    "phaser": ("", "gain -6 phaser 0.7 0.6 3 0.5 0.5 -t"),
    "band-stop": ("", "gain -3 sinc 2200-1300"),
    "amr-nb": ("-t amr-nb -r 8000 -C 4", ""),
    "tremolo": ("", "tremolo 25 60"),
    "cvsd": ("-t cvsd -r 8000", ""),
    "chorus": ("", "gain -6 chorus 0.7 0.9 40 0.4 0.25 2 -t"),
    "compander": ("", "compand 0.005,0.1 6:-80,-80,-60,-30,-20,-14,0,-10"),
    "megaphone": ("", "bandpass 1400 0.8q gain -n -3 contrast 80"),
    "boomy": ("", "gain -15 bass +15 250 treble -15 2500"),
    "oki-adpcm": ("-t vox -r 8000", ""),
}
NAMED = ("telephone", "steep-telephone", "beep", "unfiltered-upsampling", "clipping")
UNSEEN_LISTS = ("ravdess", "voxforge")
ONE_SIDED = ("test-handset", "test-room")
ROWS = (
    *(f"ravdess:{each}" for each in ("chorus", "compander", "megaphone", "boomy", "oki-adpcm")),
    *(f"voxforge:{each}" for each in ("freeverb", "phaser", "amr-nb")),
    *(f"{name}:{CLEAN}" for name in UNSEEN_LISTS),
    *(f"ravdess:{each}" for each in ("overdrive", "slap-echo", "band-stop", "tremolo", "cvsd")),
    *(f"{name}:{CLEAN}" for name in ("libri-dev", "accent-dev", "digits-dev")),
    *(f"libri-dev:{channel}" for channel in (*NAMED, *ONE_SIDED)),
)
# For each store, how many of the list's other speakers it holds, and how many on other channels.
STORES = {
    "all": (None, 0),
    "20": (20, 0),
    "5": (5, 0),
    "5 among 50": (5, 50),
    "0 among 50": (0, 50),
    "none": (0, 0),
}
KINDS = (Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT)
MOST_IMPOSTORS = 6000
MOST_DEGRADED_TESTS = 400
_RAW = ["-t", "f32", "-r", "16000", "-c", "1"]


def through_sox(name: str, samples: Samples, _: np.random.Generator) -> Samples:
    coded, effects = (each.split() for each in SOX_CHANNELS[name])
    data = (samples / np.abs(samples).max() / 2).astype("<f4").tobytes()
    steps = [[*_RAW, "-", *_RAW, "-", *effects]]
    if coded:
        steps = [[*_RAW, "-", *coded, "-"], [*coded[:4], "-", *_RAW, "-"]]
    for step in steps:
        data = subprocess.check_output(["sox", "-R", "-V1", *step], input=data)
    return with_length(np.frombuffer(data, "<f4"), len(samples))


def channel_named(name: str) -> Degradation:
    if name in SOX_CHANNELS:
        return Degradation(name, "sox", name, partial(through_sox, name), enrolment_too=True)
    return degradation(name)


def enrolled(judge: Judge, speaker: str, takes: Sequence[Take]) -> Voiceprint:
    return enrol(judge, speaker, takes).voiceprint


def accepted(
    judge: Judge,
    stores: Sequence[SimulatedStore],
    test: AnalysedUtterance | None,
    voiceprint: Voiceprint,
    claim: Claim,
) -> list[bool]:
    """Only the references differ between the stores, so the rest is measured once."""
    found, outcomes = measure(judge.model, test, voiceprint, no_references), []
    for store in stores:
        measures = found.measures
        if found.band and isinstance(test, AlignedUtterance):
            given = claim, voiceprint, found.band, test, measures["cosine"]
            measures = measures | store.normalise(*given)
        evidence = with_scores(judge.model.calibration, replace(found, measures=measures)).evidence
        outcomes.append(decide(evidence, judge.policy, judge.thresholds) is Reason.OK)
    return outcomes


def voice_trials(trial_list: TrialList, channel: str) -> TrialList:
    paths = list(dict.fromkeys(trial.path for trial in trial_list.trials))
    random.Random(0).shuffle(paths)
    kept = set(paths if channel == CLEAN else paths[:MOST_DEGRADED_TESTS])
    trials = [trial for trial in trial_list.trials if trial.path in kept]
    genuine, impostors = ([t for t in trials if t.kind == kind] for kind in KINDS)
    some = random.Random(0).sample(impostors, min(len(impostors), MOST_IMPOSTORS))
    return replace(trial_list, trials=(*genuine, *some))


def row(judge: Judge, runner: Runner, strangers: Mapping[str, Voiceprint]) -> str:
    """A speaker who cannot enrol fails every genuine trial, and has no impostor trials."""
    voiceprints, failed = runner.enrol(partial(enrolled, judge))
    listed = list_references(judge.model, chain(voiceprints.items(), strangers.items()))
    own = {band: sum(band in each.bands for each in voiceprints.values()) for band in listed}
    stores = [SimulatedStore(judge.model, listed, n, own, more) for n, more in STORES.values()]
    trials = runner.trial_list.trials
    passed = np.zeros((len(trials), len(stores)), bool)
    for place, outcome in runner.score(voiceprints, partial(accepted, judge, stores)):
        passed[place] = outcome if isinstance(outcome, list) else False
    genuine = np.array([trial.kind == Kind.TARGET_CORRECT for trial in trials])
    impostor = ~genuine & [trial.speaker in voiceprints for trial in trials]
    rates = zip(100 * passed[genuine].mean(0), 100 * passed[impostor].mean(0), strict=True)
    return " | ".join(f"{true:.1f} / {false:.1f}" for true, false in rates) + f" | {len(failed)}"


def main(data: str, *chosen: str) -> None:
    judge = load_judge()

    @cache
    def strangers(name: str) -> dict[str, Voiceprint]:
        runner = Runner(
            judge.model, read_trial_list(Path(data, name)), degradation(CLEAN), no_progress
        )
        return runner.enrol(partial(enrolled, judge))[0]

    print(f"| list | channel | {' | '.join(STORES)} | not enrolled |")
    for each in chosen or ROWS:
        name, channel = each.split(":", 1)
        trials = voice_trials(read_trial_list(Path(data, name)), channel)
        runner = Runner(judge.model, trials, channel_named(channel), no_progress)
        others = strangers("voxforge" if each == f"libri-dev:{CLEAN}" else "libri-dev")
        print(f"| `{name}` | `{channel}` | {row(judge, runner, others)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The voice gate's pass rates on shared channels, in an empty store and among other speakers.

Usage: python benchmarks/channels.py DATA_FOLDER [LIST:CHANNEL ...]

DATA_FOLDER has the lists `ravdess` and `voxforge`, which make_lists.py makes. CHANNEL is a
name that `--degrade` takes, or one of `SOX_CHANNELS`. Those need the program sox, and share no code
with the channels that tpsv trains and calibrates on. Before either, `test-` puts only the answers
on the channel, and `enrol-` only the enrolments. TPSV_MODEL chooses the model.
"""

import random
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from tpsv.audio.channels.drawing import with_length
from tpsv.audio.channels.levels import speech_rms
from tpsv.audio.degrade import CLEAN, Degradation, degradation
from tpsv.cohort.references import no_references
from tpsv.corpus.trials import Kind, TrialList, read_trial_list
from tpsv.decision.evidence import Gate
from tpsv.decision.rule import why_unfit
from tpsv.engine.enrolment.enrol import enrol
from tpsv.engine.enrolment.takes import Take
from tpsv.engine.evidence import describe_sound
from tpsv.engine.judge import Judge
from tpsv.engine.loading import load_judge
from tpsv.engine.voice import as_compared, speaker_score
from tpsv.evaluation.runner import Runner
from tpsv.evaluation.simulated_store import Claim, SimulatedStore
from tpsv.parallel import no_progress
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.units import SAMPLE_RATE, Floats, Samples

# Each is a format to pass through, and effects.
SOX_CHANNELS = {
    "chorus": ("", "gain -6 chorus 0.7 0.9 40 0.4 0.25 2 -t"),
    "flanger": ("", "gain -6 flanger 2 4 20 60"),
    "phaser": ("", "gain -6 phaser 0.7 0.6 3 0.5 0.5 -t"),
    "tremolo": ("", "tremolo 25 60"),
    "slap-echo": ("", "echo 0.7 0.6 45 0.45"),
    "time-stretch": ("", "tempo -s 1.15 tempo -s 0.8696"),
    "pitch-shift": ("", "pitch 150"),
    "lpc10": ("-t lpc10 -r 8000", ""),
    "amr-nb": ("-t amr-nb -r 8000 -C 4", ""),
    "cvsd": ("-t cvsd -r 8000", ""),
    "gsm": ("-t gsm -r 8000", ""),
    "overdrive": ("", "gain -6 overdrive 25 40"),
    "freeverb": ("", "gain -6 reverb 50 40 50"),
    "band-stop": ("", "gain -3 sinc 2200-1300"),
    "no-bass": ("", "gain -3 sinc 550"),
    "megaphone": ("", "bandpass 1400 0.8q gain -n -3 contrast 80"),
}
TONES = (610, 1830, 3170)
PACKET = SAMPLE_RATE // 50
ROWS = (
    *(f"{name}:{CLEAN}" for name in ("ravdess", "voxforge")),
    *(f"ravdess:{each}" for each in ("chorus", "flanger", "tremolo", "slap-echo", "cvsd", "gsm")),
    *(f"ravdess:{each}" for each in ("overdrive", "band-stop", "megaphone", "enhancement:40")),
    *(f"voxforge:{each}" for each in ("phaser", "time-stretch", "amr-nb", "no-bass", "tones")),
    *(f"voxforge:{each}" for each in ("pitch-shift", "lpc10", "lost-packets", "flutter")),
    *(f"voxforge:{side}-steep-telephone" for side in ("test", "enrol")),
)
OTHERS = 20
COLUMNS = ("genuine", "impostors", f"genuine among {OTHERS}", f"impostors among {OTHERS}")
KINDS = (Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT)
MOST_DEGRADED_SPEAKERS = {"ravdess": 24, "voxforge": 16}
_RAW = ["-t", "f32", "-r", "16000", "-c", "1"]


class EnrolmentOnly(Degradation):
    def test(self, samples: Samples) -> Samples:
        return samples

    def enrolment(self, samples: Samples) -> Samples:
        return super().test(samples)


def through_sox(name: str, samples: Samples, _: np.random.Generator) -> Samples:
    coded, effects = (each.split() for each in SOX_CHANNELS[name])
    data = (samples / np.abs(samples).max() / 2).astype("<f4").tobytes()
    steps = [[*_RAW, "-", *_RAW, "-", *effects]]
    if coded:
        steps = [[*_RAW, "-", *coded, "-"], [*coded[:4], "-", *_RAW, "-"]]
    for step in steps:
        data = subprocess.check_output(["sox", "-R", "-V1", *step], input=data)
    return with_length(np.frombuffer(data, "<f4"), len(samples))


def with_tones(samples: Samples, _: np.random.Generator) -> Samples:
    """Three steady ones, each about 20 dB below the speech."""
    phases = 2 * np.pi * np.outer(TONES, np.arange(len(samples))) / SAMPLE_RATE
    return np.asarray(samples + 0.14 * speech_rms(samples) * np.sin(phases).sum(0), np.float32)


def with_lost_packets(samples: Samples, random: np.random.Generator) -> Samples:
    """One in twenty, of 20 ms each, is replaced by the one before it."""
    packets = np.arange(len(samples) // PACKET + 1)
    heard = np.maximum.accumulate(packets * (random.random(len(packets)) > 0.05))
    places = (heard[:, None] * PACKET + np.arange(PACKET)).ravel()
    return np.asarray(samples[places[: len(samples)]])


def with_flutter(samples: Samples, _: np.random.Generator) -> Samples:
    """The speed swings by 1.5 %, six times a second."""
    times, turn = np.arange(len(samples)), 2 * np.pi * 6 / SAMPLE_RATE
    return np.asarray(np.interp(times + 0.015 * np.sin(turn * times) / turn, times, samples), "f")


def channel_named(name: str) -> Degradation:
    bare = name.removeprefix("enrol-").removeprefix("test-")
    own = {"tones": with_tones, "lost-packets": with_lost_packets, "flutter": with_flutter}
    if bare in own:
        channel = Degradation(bare, bare, bare, own[bare], True)
    elif bare in SOX_CHANNELS:
        channel = Degradation(bare, "sox", bare, partial(through_sox, bare), True)
    else:
        channel = degradation(bare)
    if name.startswith("enrol-"):
        return EnrolmentOnly(**vars(channel))
    return replace(channel, enrolment_too=bare == name)


def enrolled(judge: Judge, speaker: str, takes: Sequence[Take]) -> Voiceprint:
    return enrol(judge, speaker, takes).voiceprint


def passes(
    judge: Judge,
    store: SimulatedStore,
    test: AnalysedUtterance | None,
    voiceprint: Voiceprint,
    claim: Claim,
) -> tuple[bool, bool]:
    """Whether the voice gate passes it in an empty store, and in `store`."""
    if not isinstance(test, AlignedUtterance) or why_unfit(describe_sound(test), judge.policy):
        return False, False
    score = partial(speaker_score, judge.model, as_compared(test, voiceprint), voiceprint)
    threshold = judge.thresholds[Gate.SPEAKER]
    # References never raise a score, so most impostors need no second one.
    alone = score(no_references) >= threshold
    return alone, alone and score(partial(store.references, claim)) >= threshold


def voice_trials(trial_list: TrialList, most_speakers: int | None) -> TrialList:
    names = sorted({row.speaker for row in trial_list.enrolments})
    kept = set(random.Random(0).sample(names, min(most_speakers or len(names), len(names))))
    trials = [t for t in trial_list.trials if t.kind in KINDS and t.speaker in kept]
    # Every recording is analysed, so those of other people would cost more than they tell.
    trials = [t for t in trials if trial_list.speaker_of[t.path] in kept]
    if most_speakers:
        halved = set([*dict.fromkeys(t.path for t in trials)][::2])
        trials = [t for t in trials if t.path in halved]
    enrolments = [row for row in trial_list.enrolments if row.speaker in kept]
    return replace(trial_list, enrolments=tuple(enrolments), trials=tuple(trials))


def rates(judge: Judge, runner: Runner) -> tuple[Floats, str]:
    """The per cent for each of `COLUMNS`, and the counts behind them.

    A speaker who cannot enrol fails every genuine trial, and has no impostor trials.
    """
    voiceprints, failed = runner.enrol(partial(enrolled, judge))
    store, trials = SimulatedStore.of(voiceprints, OTHERS), runner.trial_list.trials
    passed = np.zeros((len(trials), 2), bool)
    for place, outcome in runner.score(voiceprints, partial(passes, judge, store)):
        passed[place] = outcome if isinstance(outcome, tuple) else False
    genuine = np.array([trial.kind == Kind.TARGET_CORRECT for trial in trials])
    impostor = ~genuine & [trial.speaker in voiceprints for trial in trials]
    shares = np.column_stack([passed[genuine].mean(0), passed[impostor].mean(0)]).ravel()
    return 100 * shares, f"{genuine.sum()} | {impostor.sum()} | {len(failed)}"


def cells(percents: Floats) -> str:
    return " | ".join(f"{each:.1f}" for each in percents)


def main(data: str, *chosen: str) -> None:
    judge, shared = load_judge(), []
    print(f"| list | channel | {' | '.join(COLUMNS)} | genuine trials | impostors | not enrolled |")
    for chosen_row in chosen or ROWS:
        name, channel = chosen_row.split(":", 1)
        most = None if channel == CLEAN else MOST_DEGRADED_SPEAKERS.get(name, 24)
        trials = voice_trials(read_trial_list(Path(data, name)), most)
        percents, counts = rates(
            judge, Runner(judge.model, trials, channel_named(channel), no_progress)
        )
        print(f"| `{name}` | `{channel}` | {cells(percents)} | {counts} |", flush=True)
        if not channel.startswith((CLEAN, "test-", "enrol-")):
            shared.append(percents)
    for summary in (np.mean, np.min, np.max) if shared else ():
        print(f"| {summary.__name__} | {len(shared)} channels | {cells(summary(shared, axis=0))} |")


if __name__ == "__main__":
    main(*sys.argv[1:])

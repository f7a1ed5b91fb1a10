"""Acceptance rates on shared channels, in stores of several sizes, as rows of Markdown.

Usage: python benchmarks/channels.py DATA_FOLDER [LIST:CHANNEL ...]

DATA_FOLDER is laid out for configs/english.toml, with the two lists of make_lists.py. CHANNEL is a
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
from tpsv.engine.clones import measure_clone
from tpsv.engine.enrolment.enrol import enrol
from tpsv.engine.enrolment.takes import Take
from tpsv.engine.evidence import describe_sound
from tpsv.engine.judge import Judge
from tpsv.engine.loading import load_judge
from tpsv.engine.voice import measure_voice, reference_cosines
from tpsv.evaluation.runner import Runner
from tpsv.evaluation.simulated_store import Claim, SimulatedStore
from tpsv.parallel import no_progress
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.units import SAMPLE_RATE, Samples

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
OTHERS = (0, 1, 2, 5, 20)
STRANGERS = {"digits-dev": 35, "accent-dev": 15}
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
    stores: Sequence[SimulatedStore],
    test: AnalysedUtterance | None,
    voiceprint: Voiceprint,
    claim: Claim,
) -> list[bool]:
    """Whether the voice gate passes it in each store, and then with the clone gate in the first.

    The words are not judged.
    """
    if not isinstance(test, AlignedUtterance) or why_unfit(describe_sound(test), judge.policy):
        return [False]
    if (band := voiceprint.shared_band(test)) is None:
        return [False]
    # Only the references differ between the stores, so the rest is measured once.
    voice, scores = voiceprint.voice(band), []
    alone = measure_voice(judge.model, band, test, voice, no_references(band, voice))
    for store in stores:
        others = reference_cosines(judge.model, band, test, store.references(claim, band, voice))
        embedding = replace(alone.embedding, references=others[0])
        supervector = replace(alone.supervector, references=others[1])
        scores.append(
            replace(alone, embedding=embedding, supervector=supervector).score(judge.model)
        )
    passed = [score >= judge.thresholds[Gate.SPEAKER] for score in scores]
    cues = measure_clone(judge.model, test, voiceprint, alone).columns()
    is_no_clone = judge.model.voice_calibration.clones.score(cues) >= judge.thresholds[Gate.CLONE]
    return [*passed, passed[0] and bool(is_no_clone)]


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


def row(judge: Judge, runner: Runner, strangers: SimulatedStore) -> str:
    """A speaker who cannot enrol fails every genuine trial, and has no impostor trials."""
    voiceprints, failed = runner.enrol(partial(enrolled, judge))
    pools = SimulatedStore.of(voiceprints).pools
    stores = [*(SimulatedStore(pools, count) for count in OTHERS), strangers]
    trials = runner.trial_list.trials
    passed = np.zeros((len(trials), len(stores) + 1), bool)
    for place, outcome in runner.score(voiceprints, partial(passes, judge, stores)):
        passed[place] = outcome if isinstance(outcome, list) else False
    genuine = np.array([trial.kind == Kind.TARGET_CORRECT for trial in trials])
    impostor = ~genuine & [trial.speaker in voiceprints for trial in trials]
    rates = zip(100 * passed[genuine].mean(0), 100 * passed[impostor].mean(0), strict=True)
    women = np.array([runner.trial_list.sex_of[trial.speaker] == "f" for trial in trials])
    by_sex = (
        f"{100 * passed[genuine & own, 0].sum() / max((genuine & own).sum(), 1):.0f}"
        for own in (women, ~women)
    )
    cells = [f"{true:.1f} / {false:.1f}" for true, false in rates]
    return " | ".join(
        [*cells, " / ".join(by_sex), f"{genuine.sum()} / {impostor.sum()}", str(len(failed))]
    )


def main(data: str, *chosen: str) -> None:
    judge = load_judge()
    strangers: dict[str, Voiceprint] = {}
    for name, count in STRANGERS.items():
        trials = voice_trials(read_trial_list(Path(data, name)), count)
        runner = Runner(judge.model, trials, degradation(CLEAN), no_progress)
        strangers |= runner.enrol(partial(enrolled, judge))[0]
    columns = *map(str, OTHERS), f"{len(strangers)} on other channels"
    columns += "0, with the clone gate", "0, women / men", "trials", "not enrolled"
    print(f"| list | channel | {' | '.join(columns)} |")
    store = SimulatedStore.of(strangers)
    for chosen_row in chosen or ROWS:
        name, channel = chosen_row.split(":", 1)
        most = None if channel == CLEAN else MOST_DEGRADED_SPEAKERS.get(name, 24)
        trials = voice_trials(read_trial_list(Path(data, name)), most)
        runner = Runner(judge.model, trials, channel_named(channel), no_progress)
        print(f"| `{name}` | `{channel}` | {row(judge, runner, store)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

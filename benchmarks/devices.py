"""What becomes of real answers on faulty devices, as rows of Markdown.

Usage: python benchmarks/devices.py DATA_FOLDER RAVDESS_FOLDER MODEL [CASE ...]

DATA_FOLDER is laid out for configs/english.toml. The answers are 24 of libri-dev's that the model
accepts when clean, each judged alone and with no references. They are also the impostors of the
other speakers of their sex. The shouts are RAVDESS's strong anger. AMR needs sox.
"""

import io
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import soundfile
from mishaps import at, genuine_trials, levelled
from scipy import linalg, signal

from tpsv.audio.channels.noises import add_noise
from tpsv.audio.decode import load_audio
from tpsv.audio.spectrogram import Band
from tpsv.cohort.references import no_references
from tpsv.corpus.trials import read_trial_list
from tpsv.decision.reasons import Reason
from tpsv.engine.answer import analyse_prompted
from tpsv.engine.enrolment.enrol import align_takes
from tpsv.engine.enrolment.takes import load_takes
from tpsv.engine.enrolment.voiceprint import build_voiceprint
from tpsv.engine.judge import Judge
from tpsv.engine.loading import load_judge
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.units import SAMPLE_RATE, Decibels, Floats, Hertz, Samples

Change: TypeAlias = Callable[[Samples], Floats]

SPEAKERS, ANSWERS_EACH = 6, 4
LEVEL = 0.05
BOTH = ", in the enrolment too"
SENTENCES = {"01": "kids are talking by the door", "02": "dogs are sitting by the door"}


def lines(samples: Samples, hertz: Iterable[Hertz], drift: float = 0) -> Floats:
    """Together 15 dB down. Each is a little weaker than the one before."""
    clock = np.cumsum(1 + drift * np.sin(np.arange(len(samples)) / at(0.6))) / SAMPLE_RATE
    added = np.zeros(len(samples))
    for number, each in enumerate(hertz, start=1):
        added += np.sin(2 * np.pi * each * clock + number**2) / number**0.6
    return np.asarray(samples + added / added.std() * LEVEL * 10 ** (-15 / 20))


def automatic_gain(samples: Samples, most: Decibels = 20) -> Floats:
    """In a room whose noise is 25 dB down. The gain recovers by 26 dB a second."""
    padded = np.pad(samples, at(1.5))
    noise = signal.lfilter([1], [1, -0.9], random_for(samples).normal(size=len(padded)))
    heard = padded + noise / noise.std() * LEVEL * 10 ** (-25 / 20)
    levels = heard[: len(heard) // 160 * 160].reshape(-1, 160).std(axis=1)
    decay = 0.97 ** np.arange(len(levels))
    gains = np.minimum(0.1 / (np.maximum.accumulate(levels / decay) * decay), 10 ** (most / 20))
    gains = np.interp(np.arange(len(heard)), 160 * np.arange(len(gains)), gains)
    return np.asarray(np.clip(heard * gains, -1, 1))


def whisper(samples: Samples) -> Floats:
    """Noise takes the place of the voicing in each frame's linear prediction."""
    window, random = np.hanning(400), random_for(samples)
    emphasised, heard = signal.lfilter([1, -0.9], 1, samples), np.zeros(len(samples))
    for start in range(0, len(samples) - 400, 200):
        frame = emphasised[start : start + 400] * window
        lags = np.correlate(frame, frame, "full")[399:418]
        lags[0] = 1.0001 * lags[0] + 1e-12
        poles = np.r_[1, -linalg.solve_toeplitz(lags[:-1], lags[1:])]
        hiss = signal.lfilter([1], poles, random.normal(size=400)) * np.sqrt(window)
        heard[start : start + 400] += hiss * frame.std() / hiss.std()
    return heard


def lost_second(samples: Samples, place: float, gain: float = 0, packet: int = 0) -> Floats:
    """With a `packet`, the last one that arrived is repeated."""
    start, heard = round(place * (len(samples) - at(1))), samples.copy()
    lost = heard[start : start + at(1)]
    lost[:] = np.resize(samples[start - packet : start], len(lost)) if packet else gain * lost
    return heard


def joined_wavs(samples: Samples) -> Floats:
    files = [io.BytesIO() for _ in range(0, len(samples), at(1))]
    for second, file in enumerate(files):
        soundfile.write(file, samples[at(second) : at(second + 1)], SAMPLE_RATE, format="WAV")
    return load_audio(b"".join(file.getvalue() for file in files), max_seconds=60)


def voice_note(samples: Samples) -> Floats:
    command = ["sox", "-V1", "-t", "f32", "-r", "16000", "-c", "1", "-", "-r", "8000", "-C", "7"]
    note = subprocess.check_output([*command, "-t", "amr-nb", "-"], input=samples.tobytes())
    return load_audio(note, max_seconds=60)


def random_for(samples: Samples) -> np.random.Generator:
    return np.random.default_rng(len(samples))


WHINE, BUZZ = partial(lines, hertz=[6800]), partial(lines, hertz=range(60, 5000, 60), drift=3e-4)
CASES: dict[str, Change] = {
    "clean": np.copy,
    "a whine at 6.8 kHz": WHINE,
    "a whine at 6.8 kHz" + BOTH: WHINE,
    "three tones that drift by 0.2 %": partial(lines, hertz=[2450, 830, 4100], drift=2e-3),
    "mains buzz": BUZZ,
    "mains buzz" + BOTH: BUZZ,
    "automatic gain": automatic_gain,
    "white noise at 15 dB": lambda samples: add_noise(samples, random_for(samples), 15),
    "a whisper": whisper,
    "the middle second 60 dB down": partial(lost_second, place=0.5, gain=1e-3),
    "the first second silent": partial(lost_second, place=0),
    "a second of one packet": partial(lost_second, place=0.4, packet=240),
    "joined WAV files": joined_wavs,
    "AMR-NB": voice_note,
}


class Speaker(NamedTuple):
    sex: str
    takes: list[tuple[Path, str]]
    voiceprint: Voiceprint
    answers: list[tuple[Samples, str]]


def enrolled(
    judge: Judge, takes: Sequence[tuple[Path, str]], change: Change, bands: int = 1
) -> Voiceprint:
    sounds = [change(levelled(path)) for path, _ in takes]
    loaded = load_takes(judge.model.language, sounds, [text for _, text in takes], SAMPLE_RATE)
    return build_voiceprint(judge.model, align_takes(judge.model, loaded), bands)


def reasons(judge: Judge, sound: Floats, prompt: str, claims: Iterable[Voiceprint]) -> list[Reason]:
    test = analyse_prompted(judge.model, sound.astype(np.float32), prompt)
    return [judge.verify(prompt, test, each, no_references).reason for each in claims]


def speakers_who_pass(judge: Judge, folder: Path) -> Iterator[Speaker]:
    trial_list = read_trial_list(folder)
    trials = genuine_trials(trial_list, only_digits=False)
    for name in dict.fromkeys(trial.speaker for trial in trials):
        takes = [(row.path, row.text) for row in trial_list.enrolments if row.speaker == name]
        voiceprint = enrolled(judge, takes, np.copy, len(Band))
        said = ((levelled(each.path), each.prompt) for each in trials if each.speaker == name)
        passing = (each for each in said if reasons(judge, *each, [voiceprint]) == [Reason.OK])
        if len(answers := [*islice(passing, ANSWERS_EACH)]) == ANSWERS_EACH:
            yield Speaker(trial_list.sex_of[name], takes, voiceprint, answers)


def run_case(judge: Judge, speakers: Sequence[Speaker], case: str) -> None:
    change, genuine, impostors = CASES[case], [], []
    voiceprints = [
        enrolled(judge, each.takes, change) if case.endswith(BOTH) else each.voiceprint
        for each in speakers
    ]
    for own, speaker in enumerate(speakers):
        alike = [n for n, other in enumerate(speakers) if other.sex == speaker.sex and n != own]
        for samples, prompt in speaker.answers:
            found = reasons(judge, change(samples), prompt, [voiceprints[n] for n in (own, *alike)])
            genuine.append(found[0])
            impostors += found[1:]
    print_row(case, genuine, f"{impostors.count(Reason.OK)} of {len(impostors)}")


def run_shouts(judge: Judge, ravdess: Path) -> None:
    """Each of the 24 actors enrols in a neutral and a calm mood."""
    found = []
    for actor in range(1, 25):
        files = {path.stem[6:17]: path for path in ravdess.rglob(f"03-01-*-{actor:02}.wav")}
        takes = product(("01-01", "02-01"), SENTENCES, ("01", "02"))
        voiceprint = enrolled(
            judge, [(files["-".join(t)], SENTENCES[t[1]]) for t in takes], np.copy
        )
        found += reasons(judge, levelled(files["05-02-01-02"]), SENTENCES["01"], [voiceprint])
    print_row("shouts", found, "")


def print_row(case: str, genuine: Sequence[Reason], impostors: str) -> None:
    outcomes = ", ".join(f"{count} `{reason}`" for reason, count in Counter(genuine).most_common())
    print(f"| {case} | {outcomes} | {impostors} |", flush=True)


def main(data: str, ravdess: str, model: str, *chosen: str) -> None:
    judge = load_judge(model)
    speakers = [*islice(speakers_who_pass(judge, Path(data) / "libri-dev"), SPEAKERS)]
    print(f"| `{model}` | genuine answers | impostors accepted |")
    for case in chosen or (*CASES, "shouts"):
        if case == "shouts":
            run_shouts(judge, Path(ravdess))
        else:
            run_case(judge, speakers, case)


if __name__ == "__main__":
    main(*sys.argv[1:])

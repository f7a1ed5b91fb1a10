"""Make the demo's synthetic speech and its trial list. README.md here has the command."""

import csv
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig
from scipy.signal import resample_poly

from tpsv.files import LEXICON
from tpsv.units import SAMPLE_RATE, Floats, Seconds

FOLDER = Path(__file__).parent
PADDING: Seconds = 0.3
PEAK = 0.5
NOISE_RMS = 4e-4
VORBIS_COMPRESSION = 0.45


@dataclass(frozen=True)
class Voice:
    name: str
    model: str
    sex: str
    enrolment: Seconds


@dataclass(frozen=True)
class Prompt:
    name: str
    text: str
    one_word_off: str


VOICES = (
    # With room for the pauses inside sentences, so that over 30 s of it is speech.
    Voice("ljspeech", "en/en_US/ljspeech/medium/en_US-ljspeech-medium", "f", 33),
    Voice("cori", "en/en_GB/cori/high/en_GB-cori-high", "f", 12),
    Voice("john", "en/en_US/john/medium/en_US-john-medium", "m", 12),
)
# Drawn from the English grammar. The first two share a pattern.
SENTENCES = (
    Prompt(
        "prompt-1",
        "Amanda bought seven yellow balloons outside the peaceful farmhouse",
        "Amanda bought seven yellow trumpets outside the peaceful farmhouse",
    ),
    Prompt(
        "prompt-2",
        "Sophie unpacked two silver pencils behind the huge factory",
        "Sophie unpacked two silver pencils behind the huge museum",
    ),
    Prompt(
        "prompt-3",
        "The captain gave Margaret thirty special brushes before class",
        "The captain gave Oliver thirty special brushes before class",
    ),
)
DIGITS = Prompt("digits", "4 8 1 5 9 2 0 7", "4 8 1 5 3 2 0 7")


class Studio:
    """Records one voice into the audio folder."""

    def __init__(self, voice: Voice) -> None:
        model, config = (
            hf_hub_download("rhasspy/piper-voices", f"{voice.model}{suffix}")
            for suffix in (".onnx", ".onnx.json")
        )
        self._voice = voice
        self._piper = PiperVoice.load(model, config)
        self._noise = np.random.default_rng(list(voice.name.encode()))

    def record(self, take: str, text: str) -> Seconds:
        """Returns the length of the speech without its padding."""
        speech = self._say(text)
        samples = np.pad(speech, round(PADDING * SAMPLE_RATE))
        samples += self._noise.normal(scale=NOISE_RMS, size=len(samples))
        path = FOLDER / audio_name(self._voice, take)
        with soundfile.SoundFile(
            path, "w", SAMPLE_RATE, 1, compression_level=VORBIS_COMPRESSION
        ) as file:
            file.comment = f"Synthetic speech: Piper voice {self._voice.name}"
            file.write(samples)
        return len(speech) / SAMPLE_RATE

    def _say(self, text: str) -> Floats:
        chunks = self._piper.synthesize(f"{text.rstrip('.')}.", SynthesisConfig(volume=PEAK))
        samples = np.concatenate([chunk.audio_float_array for chunk in chunks])
        # A sharper cut than the default, which dulls the top kilohertz.
        window = ("kaiser", 2.5)
        return np.asarray(
            resample_poly(samples, SAMPLE_RATE, self._piper.config.sample_rate, window=window)
        )


def audio_name(voice: Voice, take: str) -> str:
    return f"audio/{voice.name}-{take}.ogg"


def prompts_of(voice: Voice) -> tuple[Prompt, ...]:
    return (*SENTENCES, DIGITS) if voice == VOICES[0] else SENTENCES


def record_enrolment(voice: Voice, studio: Studio) -> Iterator[tuple[str, str, str]]:
    sentences = (LEXICON / "en" / "enrolment.txt").read_text(encoding="utf-8").splitlines()
    total = 0.0
    for number, text in enumerate(sentences, start=1):
        if total >= voice.enrolment:
            return
        take = f"enrol-{number:02}"
        total += studio.record(take, text)
        yield voice.name, audio_name(voice, take), text


def trials_of(voice: Voice) -> Iterator[tuple[str, str, str, str]]:
    for prompt in prompts_of(voice):
        audio = audio_name(voice, prompt.name)
        yield voice.name, audio, prompt.text, "target-correct"
        yield voice.name, audio, prompt.one_word_off, "target-near"
        for other in prompts_of(voice):
            if other != prompt:
                yield voice.name, audio, other.text, "target-wrong"
        for claimed in VOICES:
            if claimed != voice:
                yield claimed.name, audio, prompt.text, "impostor-correct"


def write_table(name: str, header: str, rows: Iterable[Sequence[str]]) -> None:
    with (FOLDER / name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows([header.split(), *rows])


def main() -> None:
    (FOLDER / "audio").mkdir(exist_ok=True)
    enrolment, corpus = [], []
    for voice in VOICES:
        studio = Studio(voice)
        takes = list(record_enrolment(voice, studio))
        enrolment += takes
        for prompt in prompts_of(voice):
            studio.record(prompt.name, prompt.text)
            takes.append((voice.name, audio_name(voice, prompt.name), prompt.text))
        corpus += [(*take, voice.sex, "1") for take in takes]
    trials = [trial for voice in VOICES for trial in trials_of(voice)]
    write_table("enroll.tsv", "speaker audio text", enrolment)
    write_table("trials.tsv", "speaker audio prompt kind", trials)
    write_table("corpus.tsv", "speaker audio text sex session", corpus)


if __name__ == "__main__":
    main()

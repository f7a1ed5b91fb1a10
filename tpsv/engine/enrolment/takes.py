"""Enrolment recordings with their texts, as given and as stored."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np

from tpsv.audio.decode import AudioSource, encode_flac, load_audio, to_16_bits
from tpsv.corpus.folders import sidecar_text
from tpsv.corpus.textgrids import Segment, read_phonemes, read_words, textgrid_beside
from tpsv.errors import TpsvError
from tpsv.store.records import StoredTake
from tpsv.text.language import Language
from tpsv.text.transcriber import UnknownWordsError
from tpsv.text.transcript import Token, Transcript, Word, words_of
from tpsv.units import FRAME_RATE, SAMPLE_RATE, Floats, Samples

MAX_TAKE_SECONDS = 120
MAX_ENROLMENT_SECONDS = 600
MAX_TAKES = 200
_STEP, _PAUSE_STEPS = SAMPLE_RATE // 20, 7
_PIECE_STEPS = 40, 100  # From 2 to 5 s.
_MAX_SEGMENTS = 30 * MAX_TAKE_SECONDS


@dataclass(frozen=True)
class TakeLabels:
    """`transcript` is empty if the words are not known. `segments` are a TextGrid's phonemes."""

    transcript: Transcript
    segments: tuple[Segment, ...] = ()


@dataclass(frozen=True, eq=False)
class Take:
    name: str
    text: str
    labels: TakeLabels
    samples: Samples


def load_takes(
    language: Language,
    audio: AudioSource | Sequence[AudioSource],
    text: str | Sequence[str] | None,
    sample_rate: int | None = None,
    tier: str | None = None,
) -> list[Take]:
    sources = as_list(audio)
    given = [text] * len(sources) if text is None or isinstance(text, str) else list(text)
    if len(given) != len(sources):
        raise TpsvError(
            "bad_request",
            f"There are {len(sources)} takes and {len(given)} texts. Give one text for each take.",
        )
    names, texts, recordings = [], [], []
    labelled: list[TakeLabels | None] = []
    for number, (source, said) in enumerate(zip(sources, given, strict=True), start=1):
        path = Path(source) if isinstance(source, str | os.PathLike) else None
        names.append(str(path or f"take {number}"))
        recordings.append(load_audio(source, sample_rate, max_seconds=MAX_TAKE_SECONDS))
        check_amount(recordings)
        labelled.append(None)
        if said is None and path:
            said = sidecar_text(path)
            if grid := textgrid_beside(path):
                said, labelled[-1] = _from_textgrid(grid, language, tier, said)
        if said is None:
            raise no_transcript(names[-1])
        texts.append(said)
    return list(map(Take, names, texts, _labels(language, names, texts, labelled), recordings))


def untranscribed(name: str, samples: Samples, start: int | None = None) -> list[Take]:
    """In pieces, so that a noisy stretch can be left out and a second person can be noticed.

    start: where the samples lie in their recording, if they are not all of it
    """
    pieces, takes = pieces_of(samples), []
    is_whole, start = start is None and len(pieces) == 1, start or 0
    for piece in pieces:
        place = "" if is_whole else f" from {start / SAMPLE_RATE:.0f} s"
        takes.append(Take(name + place, "", TakeLabels(()), piece))
        start += len(piece)
    return takes


def pieces_of(samples: Samples) -> list[Samples]:
    """Cut at its quietest moments, where another person may begin, until none is long."""
    steps = samples[: len(samples) // _STEP * _STEP].reshape(-1, _STEP)
    cuts = quietest_cuts(steps.var(axis=1), _PAUSE_STEPS, *_PIECE_STEPS)
    return np.split(samples, [cut * _STEP for cut in cuts])


def quietest_cuts(power: Floats, pause: int, shortest: int, longest: int) -> list[int]:
    """In order, each in the middle of the quietest `pause`. All count the steps of `power`."""
    if len(power) <= longest:
        return []
    loudness, cuts, uncut = np.convolve(power, np.ones(pause), "same"), [], [(0, len(power))]
    while uncut:
        start, end = uncut.pop()
        if end - start > longest:
            cuts.append(
                start + shortest + int(loudness[start + shortest : end - shortest].argmin())
            )
            uncut += [(start, cuts[-1]), (cuts[-1], end)]
    return sorted(cuts)


def as_list(audio: AudioSource | Sequence[AudioSource]) -> list[AudioSource]:
    return [audio] if isinstance(audio, str | os.PathLike | bytes | np.ndarray) else list(audio)


def no_transcript(name: str) -> TpsvError:
    return TpsvError(
        "no_transcript",
        f"What is said in {name}? Give its text (--text), "
        "put it in a .txt or .lab file of the same name, or do without (--no-text).",
    )


def _labels(
    language: Language, names: list[str], texts: list[str], labelled: list[TakeLabels | None]
) -> list[TakeLabels]:
    """One error names all the unknown words and, of several takes, the first that holds each."""
    labels = []
    unknown: dict[str, str] = {}
    for name, text, own in zip(names, texts, labelled, strict=True):
        try:
            labels.append(own or TakeLabels(language.transcribe(text)))
        except UnknownWordsError as error:
            for word in error.words:
                unknown.setdefault(word, f"{word} (in {name})" if names[1:] else word)
    if unknown:
        raise UnknownWordsError.of(unknown.values())
    return labels


def _from_textgrid(
    path: Path, language: Language, tier: str | None, text: str | None
) -> tuple[str, TakeLabels]:
    """Each run of phonemes between pauses stands for one word, so no lexicon is needed."""
    segments = read_phonemes(path, language, tier)
    if len(segments) > _MAX_SEGMENTS:
        raise TpsvError(
            "text_too_long", f"{path} has over {_MAX_SEGMENTS} phonemes. Split the take."
        )
    runs = [[segments[0].label]]
    for before, segment in pairwise(segments):
        if segment.start > before.end + 1 / FRAME_RATE:
            runs.append([])
        runs[-1].append(segment.label)
    words = [Word("-".join(run), (tuple(run),)) for run in runs]
    written = [word.label for word in read_words(path) or ()] or [word.spelling for word in words]
    transcript = tuple(Token(word.spelling, ((word,),)) for word in words)
    return text or " ".join(written), TakeLabels(transcript, segments)


def check_amount(recordings: Sequence[Samples]) -> None:
    seconds = sum(map(len, recordings)) / SAMPLE_RATE
    if len(recordings) > MAX_TAKES or seconds > MAX_ENROLMENT_SECONDS:
        raise TpsvError(
            "too_long",
            f"A speaker's takes are limited to {MAX_TAKES}, and to {MAX_ENROLMENT_SECONDS} s in "
            "all. Give fewer: a minute of speech is plenty.",
        )


def to_store(take: Take) -> StoredTake:
    return StoredTake(take.text, encode_flac(take.samples), msgspec.json.encode(take.labels))


def as_stored(take: Take) -> Take:
    """With the very samples that `from_store` will give."""
    stored = load_audio(to_16_bits(take.samples), SAMPLE_RATE, max_seconds=MAX_TAKE_SECONDS)
    return replace(take, samples=stored)


def from_store(language: Language, stored: Sequence[StoredTake]) -> list[Take]:
    return [
        Take(
            f"stored take {number}",
            take.text,
            _stored_labels(language, take),
            load_audio(take.audio, max_seconds=MAX_TAKE_SECONDS),
        )
        for number, take in enumerate(stored, start=1)
    ]


def _stored_labels(language: Language, take: StoredTake) -> TakeLabels:
    """The phonemes are kept so that a rebuild needs none of the lexicons given at enrolment."""
    kept = msgspec.json.decode(take.sounds, type=TakeLabels)
    said = (sounds for word in words_of(kept.transcript) for sounds in word.pronunciations)
    is_sayable = set().union(*said) <= set(language.phonemes)
    return kept if is_sayable else TakeLabels(language.transcribe(take.text))

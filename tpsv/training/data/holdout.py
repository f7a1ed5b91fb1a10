"""Holds some speakers apart from all training, and cuts their speech into attempts at prompts."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, islice
from pathlib import Path

import numpy as np

from tpsv.audio.decode import encode_flac
from tpsv.corpus.records import Utterance
from tpsv.corpus.textgrids import Segment
from tpsv.errors import TpsvError
from tpsv.hmm.alignment import Aligner
from tpsv.parallel import Progress, map_work
from tpsv.text.language import Language
from tpsv.training.data.grouping import by_session, by_speaker, in_turn
from tpsv.training.data.labels import label
from tpsv.training.data.phrases import phrases
from tpsv.training.data.survey import UsableUtterance, hours_of, transcribed
from tpsv.units import SAMPLE_RATE, Samples, Seconds

MIN_TRAINING_SPEAKERS = 4
MOST_HELD_APART = 100
_SHARE_HELD_APART = 1 / 3
_LEAST_SPEECH: Seconds = 15.0
_AMPLE_SPEECH: Seconds = 45.0
_SPEECH_A_SPEAKER: tuple[Seconds, Seconds] = (75.0, 240.0)
_SPEECH_IN_ALL: Seconds = 2000.0
_ATTEMPT: tuple[Seconds, Seconds] = (2.5, 5.5)


def hold_apart(speech: Sequence[UsableUtterance], seed: int, *, trains: bool) -> set[str]:
    """Transcribed speakers, by preference those with ample speech in several sessions.

    If it `trains` phoneme models too, only a third are taken.
    """
    with_text = by_speaker(transcribed(speech))
    able = {name: own for name, own in with_text.items() if 3600 * hours_of(own) >= _LEAST_SPEECH}
    share, least = (_SHARE_HELD_APART, MIN_TRAINING_SPEAKERS) if trains else (1, 2)
    if len(with_text) < least or len(able) < 2:
        raise TpsvError(
            "too_few_speakers",
            f"Training needs {least} or more speakers with transcripts, of whom two have "
            f"{_LEAST_SPEECH:g} s of transcribed speech. There are {len(with_text)} and "
            f"{len(able)}. Add speakers.",
        )
    names = np.random.default_rng(seed).permutation(sorted(able)).tolist()
    names.sort(key=lambda name: len(by_session(able[name])) < 2)
    names.sort(key=lambda name: 3600 * hours_of(able[name]) < _AMPLE_SPEECH)
    by_sex = defaultdict(list)
    for name in names:
        by_sex[able[name][0].utterance.sex].append(name)
    # Speakers are taken in pairs of one sex, since an impostor must be of the target's sex.
    pairs = ([own[n : n + 2] for n in range(0, len(own), 2)] for own in by_sex.values())
    in_order = sorted(in_turn(pairs), key=len, reverse=True)
    count = min(max(2, math.ceil(share * len(with_text))), MOST_HELD_APART)
    return set(islice((name for pair in in_order for name in pair), count))


def enough_for_trials(speech: Sequence[UsableUtterance]) -> list[UsableUtterance]:
    """Choose enough of each speaker's transcribed speech, spread evenly over their sessions."""
    speakers = by_speaker(transcribed(speech))
    wanted = np.clip(_SPEECH_IN_ALL / max(len(speakers), 1), *_SPEECH_A_SPEAKER)
    chosen = []
    for own in speakers.values():
        mixed = list(in_turn(by_session(own).values()))
        chosen += mixed[: 1 + sum(t < wanted for t in accumulate(each.seconds for each in mixed))]
    return chosen


def cut_attempts(
    aligner: Aligner,
    language: Language,
    speech: Sequence[UsableUtterance],
    folder: Path,
    progress: Progress,
) -> list[Utterance]:
    """Write prompt-length files, since thresholds fitted to long ones would not suit prompts."""
    speakers = by_speaker(transcribed(speech)).values()
    sessions = [session for own in speakers for session in by_session(own).values()]
    work = partial(_cut_session, aligner, language, folder)
    parts = map_work(work, list(enumerate(sessions)), "Cutting attempts", progress)
    return [attempt for part in parts for attempt in part]


def _cut_session(
    aligner: Aligner, language: Language, folder: Path, job: tuple[int, Sequence[UsableUtterance]]
) -> list[Utterance]:
    number, session = job
    attempts: list[Utterance] = []
    texts: list[str] = []
    sounds: list[Samples] = []

    def write() -> None:
        path = folder / f"{number}-{len(attempts)}.flac"
        path.write_bytes(encode_flac(np.concatenate(sounds)))
        whole = replace(session[0].utterance, start=0.0, end=None)
        attempts.append(replace(whole, id=path.stem, path=path, text=" ".join(texts)))
        texts.clear()
        sounds.clear()

    for utterance in (each.utterance for each in session):
        samples = utterance.load()
        labelled = label(aligner, samples, language.transcribe_loosely(utterance.text or ""))
        words = [Segment(w.word, w.start, w.end) for w in labelled.words] if labelled else []
        for each in phrases(words, *_ATTEMPT):
            texts.append(each.label)
            sounds.append(samples[int(each.start * SAMPLE_RATE) : int(each.end * SAMPLE_RATE)])
            if sum(map(len, sounds)) >= _ATTEMPT[0] * SAMPLE_RATE:
                write()
    return attempts

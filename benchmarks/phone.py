"""Measures the end-of-prompt detector on real speech, sent as a call in 20 ms frames.

    python -m benchmarks.phone LIST... [--answers 60] [--pauses]

Each LIST is a trial list. Its speakers enrol over the same line, and the genuine answers are made
into calls with mishaps. The detector's costs were chosen on every other genuine answer, and this
draws from the rest. The last word's end comes from aligning the original recording.
With --pauses, the answers are the longest strings of digits, and the callers pause or give up.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.random import Generator
from threadpoolctl import threadpool_limits

from tests.service.calls import FRAME_BYTES, LINE_RATE, on_the_line, padded, room, with_pause
from tpsv.audio.decode import load_audio
from tpsv.audio.headerless import Encoding, as_wav
from tpsv.corpus.trials import Kind, Trial, read_trial_list
from tpsv.errors import TpsvError
from tpsv.login.listener import DEFAULT_PAUSE_SECONDS, Ending, Listener
from tpsv.scoring.utterance import AlignedUtterance, WordScore, analyse_utterance
from tpsv.units import SAMPLE_RATE, Samples, Seconds
from tpsv.verifier import Verifier

LEAD: Seconds = 0.7
PAUSE: Seconds = 1.5
LONG_PAUSES: tuple[Seconds, Seconds] = 3.0, 8.0
DIGIT_NAMES = "zero oh one two three four five six seven eight nine".split()  # noqa: SIM905
FRAME: Seconds = FRAME_BYTES / LINE_RATE
# The upload is the same call, cut by someone who knows where its last word ends.
UPLOADED_TAIL: Seconds = 0.7


@dataclass(frozen=True)
class Call:
    mishap: str
    samples: Samples
    last_word: Seconds
    loss: float = 0.0
    prompt: str | None = None


@dataclass(frozen=True)
class Heard:
    ending: Ending
    delay: Seconds
    is_accepted: bool
    is_accepted_as_upload: bool
    is_analysed_early: bool
    cpu_share: float


def before(words: Sequence[WordScore], word: int) -> Seconds:
    return (words[word - 1].end + words[word].start) / 2


def with_talk(call: Samples, answer: Samples, talk: Samples) -> Samples:
    return np.asarray(call + np.resize(talk, len(call)) * answer.std() / talk.std() / 10)


def calls(samples: Samples, words: Sequence[WordScore], talk: Samples) -> Iterator[Call]:
    plain, end = padded(samples, LEAD), LEAD + words[-1].end
    middle = before(words, len(words) // 2)
    yield Call("none", plain, end)
    for name, at in ("pause halfway", middle), ("pause before the last word", before(words, -1)):
        yield Call(name, padded(with_pause(samples, at, PAUSE), LEAD), end + PAUSE)
    again = np.concatenate([samples[: round(middle * SAMPLE_RATE)], room(samples, 0.5), samples])
    yield Call("restart halfway", padded(again, LEAD), end + middle + 0.5)
    yield Call("talk 20 dB down", with_talk(plain, samples, talk), end)
    for loss in 0.03, 0.1:
        yield Call(f"{loss * 100:.0f} % of frames lost", plain, end, loss)


def slow_calls(
    samples: Samples, words: Sequence[WordScore], talk: Samples, random: Generator
) -> Iterator[Call]:
    def paused(name: str, places: Sequence[int]) -> Call:
        call, pauses = samples, random.uniform(*LONG_PAUSES, len(places))
        for word, seconds in zip(places[::-1], pauses, strict=True):
            call = with_pause(call, before(words, word), seconds)
        return Call(name, padded(call, LEAD), LEAD + words[-1].end + pauses.sum())

    yield paused("none", ())
    thirds = [round(len(words) * third / 3) for third in (1, 2)]
    yield (grouped := paused("pauses between three groups", thirds))
    talking = with_talk(grouped.samples, samples, talk)
    yield Call("the same, with talk 20 dB down", talking, grouped.last_word)
    yield paused("a pause before the last digit", [-1])
    wait = DEFAULT_PAUSE_SECONDS + 1
    for name, word in ("only half is said", len(words) // 2), ("all but the last digit", -1):
        part = samples[: round(before(words, word) * SAMPLE_RATE)]
        call = np.concatenate([room(samples, LEAD), part, room(samples, wait)])
        yield Call(name, call, LEAD + words[word - 1].end)
    other = " ".join(map(str, random.integers(10, size=len(words))))
    yield Call("other digits", padded(samples, LEAD, wait), LEAD + words[-1].end, prompt=other)


def digits_in(trial: Trial) -> int:
    words = trial.prompt.split()
    return len(words) if set(words) <= set(DIGIT_NAMES) else 0


def hear(verifier: Verifier, trial: Trial, call: Call, random: Generator) -> Heard:
    prompt = call.prompt or trial.prompt

    def accepts(audio: bytes) -> bool:
        return verifier.verify(trial.speaker, audio, prompt).accepted

    sound, ending, started = on_the_line(call.samples), None, time.process_time()
    listener = Listener(verifier.model, prompt, Encoding.MULAW, LINE_RATE)
    for number, at in enumerate(range(0, len(sound), FRAME_BYTES), start=1):
        if random.random() >= call.loss:
            listener.audio.add(sound[at : at + FRAME_BYTES], number * FRAME)
        if listener.is_due and (ending := listener.listen()):
            break
    ending = ending or listener.end(Ending.STOPPED)
    seconds, cpu = number * FRAME, time.process_time() - started
    upload = sound[: round((call.last_word + UPLOADED_TAIL) * LINE_RATE)]
    return Heard(
        ending,
        seconds - call.last_word,
        not ending.advice and accepts(listener.recording()),
        accepts(as_wav(upload, Encoding.MULAW, LINE_RATE)),
        not ending.advice and listener.closing is not None,
        cpu / seconds,
    )


def measure(verifier: Verifier, folder: Path, answers: int, pauses: bool) -> dict[str, list[Heard]]:
    trials, random = read_trial_list(folder), np.random.default_rng(0)
    genuine = [trial for trial in trials.trials if trial.kind is Kind.TARGET_CORRECT][1::2]
    if pauses:
        genuine = sorted(genuine, key=digits_in)[-answers:]
    speakers = list(dict.fromkeys(trial.speaker for trial in genuine))
    most = None if pauses else max(answers // 2, 21)
    speakers = [speakers[n] for n in random.permutation(len(speakers))[:most]]
    enrolled = set()
    for speaker in speakers:
        rows = [row for row in trials.enrolments if row.speaker == speaker]
        takes = [as_wav(on_the_line(load(row.path)), Encoding.MULAW, LINE_RATE) for row in rows]
        try:
            enrolled.add(verifier.enroll(speaker, takes, [row.text for row in rows]).speaker)
        except TpsvError as error:
            print(f"{speaker} is left out: {error.code}")
    genuine = [trial for trial in genuine if trial.speaker in enrolled]
    heard = defaultdict(list)
    for trial in (genuine[n] for n in random.permutation(len(genuine))[:answers]):
        samples, transcript = load(trial.path), verifier.model.language.transcribe(trial.prompt)
        [said] = analyse_utterance(verifier.model.aligner, samples, [transcript])
        assert isinstance(said, AlignedUtterance)
        others = [row for row in trials.enrolments if row.speaker != trial.speaker]
        talk = load(others[random.integers(len(others))].path)
        parts = samples, said.words, talk
        for call in slow_calls(*parts, random) if pauses else calls(*parts):
            heard[call.mishap].append(hear(verifier, trial, call, random))
    return heard


def load(path: Path) -> Samples:
    return load_audio(path, max_seconds=120)


def row(name: str, heard: list[Heard]) -> str:
    delays = np.array([each.delay for each in heard])
    cells = (
        name,
        len(heard),
        int((delays < 0).sum()),
        int((delays > 1).sum()),
        f"{np.median(delays):.2f} s",
        f"{np.percentile(delays, 95):.2f} s",
        sum(bool(each.ending.advice) for each in heard),
        sum(each.is_accepted for each in heard),
        sum(each.is_accepted_as_upload for each in heard),
        sum(each.is_analysed_early for each in heard),
    )
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lists", type=Path, nargs="+")
    parser.add_argument("--answers", type=int, default=60, help="from each list")
    parser.add_argument("--pauses", action="store_true")
    options = parser.parse_args()
    everything: dict[str, list[Heard]] = defaultdict(list)
    print(
        "| | calls | cut off | over 1 s | median | 95 % | not judged | accepted | as uploads "
        "| analysed early |"
    )
    for folder in options.lists:
        with (
            threadpool_limits(1),
            TemporaryDirectory() as own,
            Verifier(Path(own, "voices.db"), key_file=Path(own, "key")) as verifier,
        ):
            for mishap, heard in measure(verifier, folder, options.answers, options.pauses).items():
                print(row(f"{folder.name}: {mishap}", heard), flush=True)
                everything[mishap] += heard
    for mishap, heard in everything.items():
        print(row(mishap, heard))
    share = np.median([each.cpu_share for each in everything["none"]])
    print(f"Listening takes {share * 1000:.1f} ms of CPU time for each second of sound.")


if __name__ == "__main__":
    main()

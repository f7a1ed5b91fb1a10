"""Measures the end-of-prompt detector on real speech, sent as a call in 20 ms frames.

    python -m benchmarks.phone LIST... [--answers 60]

Each LIST is a trial list. Its speakers enrol over the same line, and the genuine answers are made
into calls with mishaps. The detector's costs were chosen on every other genuine answer, and this
draws from the rest. The last word's end comes from aligning the original recording.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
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
from tpsv.login.listener import Ending, Listener
from tpsv.scoring.utterance import AlignedUtterance, WordScore, analyse_utterance
from tpsv.units import SAMPLE_RATE, Samples, Seconds
from tpsv.verifier import Verifier

LEAD: Seconds = 0.7
PAUSE: Seconds = 1.5
FRAME: Seconds = FRAME_BYTES / LINE_RATE
# The upload is the same call, cut by someone who knows where its last word ends.
UPLOADED_TAIL: Seconds = 0.7


@dataclass(frozen=True)
class Call:
    mishap: str
    samples: Samples
    last_word: Seconds
    loss: float = 0.0


@dataclass(frozen=True)
class Heard:
    ending: Ending
    delay: Seconds
    is_accepted: bool
    is_accepted_as_upload: bool
    cpu_share: float


def calls(samples: Samples, words: tuple[WordScore, ...], talk: Samples) -> Iterator[Call]:
    def before(word: int) -> Seconds:
        return (words[word - 1].end + words[word].start) / 2

    plain, end, middle = padded(samples, LEAD), LEAD + words[-1].end, before(len(words) // 2)
    yield Call("none", plain, end)
    for name, at in ("pause halfway", middle), ("pause before the last word", before(-1)):
        yield Call(name, padded(with_pause(samples, at, PAUSE), LEAD), end + PAUSE)
    again = np.concatenate([samples[: round(middle * SAMPLE_RATE)], room(samples, 0.5), samples])
    yield Call("restart halfway", padded(again, LEAD), end + middle + 0.5)
    faint = np.resize(talk, len(plain)) * samples.std() / talk.std() / 10
    yield Call("talk 20 dB down", plain + faint, end)
    for loss in 0.03, 0.1:
        yield Call(f"{loss * 100:.0f} % of frames lost", plain, end, loss)


def hear(verifier: Verifier, trial: Trial, call: Call, random: Generator) -> Heard:
    def accepts(audio: bytes) -> bool:
        return verifier.verify(trial.speaker, audio, trial.prompt).accepted

    sound, ending, started = on_the_line(call.samples), None, time.process_time()
    listener = Listener(verifier.model, trial.prompt, Encoding.MULAW, LINE_RATE)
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
        not ending.advice and accepts(listener.audio.wav()),
        accepts(as_wav(upload, Encoding.MULAW, LINE_RATE)),
        cpu / seconds,
    )


def measure(verifier: Verifier, folder: Path, answers: int) -> dict[str, list[Heard]]:
    trials, random = read_trial_list(folder), np.random.default_rng(0)
    genuine = [trial for trial in trials.trials if trial.kind is Kind.TARGET_CORRECT][1::2]
    speakers = list(dict.fromkeys(trial.speaker for trial in genuine))
    speakers = [speakers[n] for n in random.permutation(len(speakers))[: max(answers // 2, 21)]]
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
        for call in calls(samples, said.words, talk):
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
    )
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lists", type=Path, nargs="+")
    parser.add_argument("--answers", type=int, default=60, help="from each list")
    options = parser.parse_args()
    everything: dict[str, list[Heard]] = defaultdict(list)
    print("| | calls | cut off | over 1 s | median | 95 % | not judged | accepted | as uploads |")
    for folder in options.lists:
        with (
            threadpool_limits(1),
            TemporaryDirectory() as own,
            Verifier(Path(own, "voices.db"), key_file=Path(own, "key")) as verifier,
        ):
            for mishap, heard in measure(verifier, folder, options.answers).items():
                print(row(f"{folder.name}: {mishap}", heard), flush=True)
                everything[mishap] += heard
    for mishap, heard in everything.items():
        print(row(mishap, heard))
    share = np.median([each.cpu_share for each in everything["none"]])
    print(f"Listening takes {share * 1000:.1f} ms of CPU time for each second of sound.")


if __name__ == "__main__":
    main()

"""Measures the check for reused sound on real speech: splices, honest repeats and its cost.

    python -m benchmarks.heard_before DIGITS RAVDESS COMMANDS

DIGITS is the trial list `digits-dev`. RAVDESS is a corpus with its sentences as texts, and COMMANDS
has a folder of Speech Commands' files for each word. Speakers are split by a hash of their names:
the threshold is chosen on one half, and the figures to quote are those of the other.
Changes of speed need the program sox.
"""

import argparse
import itertools
import subprocess
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.random import Generator
from scipy import signal
from threadpoolctl import threadpool_limits

from tpsv.audio.channels import lines, noises
from tpsv.audio.channels.codecs import FfmpegCodec, SndfileCodec, transcode
from tpsv.audio.decode import load_audio
from tpsv.audio.degrade import degradation
from tpsv.corpus.reader import read_corpus
from tpsv.corpus.trials import read_trial_list
from tpsv.decision.reasons import Reason
from tpsv.errors import TpsvError
from tpsv.model.model import Model
from tpsv.scoring.freshness import memory
from tpsv.scoring.freshness.fingerprint import FRAME
from tpsv.scoring.freshness.memory import REUSED, HeardWord, Memory, heard_words, memory_of
from tpsv.scoring.utterance import AlignedUtterance, analyse_utterance
from tpsv.store.tables import fingerprints, speakers
from tpsv.units import FRAME_RATE, SAMPLE_RATE, Floats, Samples
from tpsv.verifier import Verifier

DIGIT_NAMES = "zero one two three four five six seven eight nine"
DIGITS = {name: str(digit) for digit, name in enumerate(DIGIT_NAMES.split())} | {"oh": "0"}
CHALLENGE_DIGITS = 8
SPLICES_A_SPEAKER = 4
SPEED_SPLICES_A_SPEAKER = 2
PROJECTED_ANSWERS = 10_000
# The corpora hold some recordings twice. Their waveforms, unlike repeats', correlate so well.
SAME_WAVEFORM = 0.9
FULL_FRAMES = memory.MAX_REMEMBERED_SECONDS * FRAME_RATE


def gsm(samples: Samples, _: Generator) -> Samples:
    narrow = signal.resample_poly(samples, 1, 2).astype(np.float32)
    coded = transcode(narrow, SndfileCodec("GSM", "WAV", "GSM610", 8000))
    return load_audio(coded, 8000, max_seconds=60)


def mp3(bits_per_second: int) -> Callable[[Samples, Generator], Samples]:
    return lambda samples, _: transcode(samples, FfmpegCodec("MP3", "libmp3lame", bits_per_second))


def noise(snr: float) -> Callable[[Samples, Generator], Samples]:
    return lambda samples, random: noises.add_noise(samples, random, snr)


def sox(effect: str, factor: float, samples: Samples) -> Samples:
    """`speed` resamples, and `tempo` keeps the pitch."""
    raw = ["-t", "f32", "-r", str(SAMPLE_RATE), "-c", "1", "-"]
    command = ["sox", "-R", "-V1", *raw, *raw, effect, str(factor)]
    data = subprocess.check_output(command, input=samples.astype(np.float32).tobytes())
    return np.frombuffer(data, np.float32)


def any_speed(samples: Samples, random: Generator) -> Samples:
    return sox("speed", random.uniform(0.9, 1.1), samples)


CHANGES: dict[str, Callable[[Samples, Generator], Samples]] = {
    "12 dB quieter": lambda samples, _: (np.round(samples * 2**13) / 2**15).astype(np.float32),
    "μ-law at 8 kHz": lambda samples, _: lines.telephone(samples),
    "MP3 at 64 kbit/s": mp3(64_000),
    "MP3 at 24 kbit/s": mp3(24_000),
    "noise 30 dB down": noise(30),
    "noise 20 dB down": noise(20),
    "noise 10 dB down": noise(10),
    "GSM": gsm,
    "a room": degradation("room").channel,
}
SOX_EFFECTS = {"speed": (0.85, 0.9, 1.03, 1.1, 1.15), "tempo": (0.9, 1.03, 1.1)}
CHANGES_AFTER_SPEED = ("μ-law at 8 kHz", "noise 20 dB down", "GSM", "a room")


def is_held_out(speaker: str) -> bool:
    return zlib.crc32(speaker.encode()) % 2 == 1


def align(model: Model, samples: Samples, text: str) -> AlignedUtterance | None:
    [utterance] = analyse_utterance(model.aligner, samples, [model.language.transcribe(text)])
    return utterance if isinstance(utterance, AlignedUtterance) else None


def cut(utterance: AlignedUtterance) -> Iterator[tuple[str, Samples]]:
    for word in utterance.words:
        start, end = (round(SAMPLE_RATE * each) for each in (word.start, word.end))
        yield word.word, utterance.samples[start:end]


@dataclass(frozen=True)
class Recording:
    words: list[HeardWord]
    pieces: list[tuple[str, Samples]]


People = dict[str, list[Recording]]


def hear(model: Model, recordings: Iterator[tuple[str, Samples, str]]) -> People:
    people = defaultdict(list)
    for speaker, samples, text in recordings:
        if utterance := align(model, samples, text):
            people[speaker].append(Recording(heard_words(utterance), list(cut(utterance))))
    return people


def corpus_recordings(folder: Path) -> Iterator[tuple[str, Samples, str]]:
    return ((each.speaker, each.load(), each.text or "") for each in read_corpus(folder).utterances)


def repeated_commands(folder: Path) -> Iterator[tuple[str, Samples, str]]:
    files = defaultdict(list)
    for path in sorted(folder.glob("*/*.wav")):
        files[path.name.partition("_")[0], path.parent.name].append(path)
    for (speaker, word), paths in files.items():
        for path in paths if paths[1:] else ():
            yield speaker, load_audio(path, max_seconds=2), word


def without_copies(
    corpus: str, recordings: Iterator[tuple[str, Samples, str]]
) -> Iterator[tuple[str, Samples, str]]:
    """One of each set with the same waveform, by a test that does not use the fingerprint."""
    kept, copies = defaultdict[tuple[str, str], list[Samples]](list), 0
    for speaker, samples, text in recordings:
        unit, others = samples / np.float32(np.linalg.norm(samples) or 1), kept[speaker, text]
        if any(signal.correlate(unit, each, method="fft").max() > SAME_WAVEFORM for each in others):
            copies += 1
        else:
            others.append(unit)
            yield speaker, samples, text
    print(f"{corpus}: {copies} left out as copies of another file's waveform.")


def filled(own: Memory, others: Memory) -> Memory:
    """A speaker's own words, after enough of other people's to make a full memory."""
    sizes = np.cumsum([len(bits) for _, bits in others])
    times = -(-FULL_FRAMES * FRAME.itemsize // int(sizes[-1]))
    return memory.remember(others * times + own, [])


def words_of(recordings: Sequence[Recording]) -> Memory:
    return memory_of(word for recording in recordings for word in recording.words)


def honest_answers(people: People, speaker: str) -> Iterator[float]:
    """Each recording against all the speaker's others, in a memory that other people fill."""
    others = words_of([each for name, own in people.items() if name != speaker for each in own])
    own = people[speaker]
    for answer in own:
        earlier = filled(words_of([each for each in own if each is not answer]), others)
        yield memory.reuse(memory.likenesses(answer.words, earlier))


def repeated_words(own: Sequence[Recording]) -> Iterator[float]:
    """The likeness of every two sayings of a word by one speaker."""
    sayings = defaultdict(list)
    for word in (word for recording in own for word in recording.words):
        sayings[word.token.text].append(word.fingerprint)
    for same in sayings.values():
        yield from (a.likeness(b.to_bytes()) for a, b in itertools.combinations(same, 2))


def projected_answers(pairs: Sequence[float], random: Generator) -> Floats:
    """Answers of 8 words, each of which the speaker has said 125 times, drawn from real pairs.

    No corpus has so many repeats by one person. That many of each digit fill a memory.
    """
    drawn = random.choice(np.array(pairs, np.float32), (PROJECTED_ANSWERS, CHALLENGE_DIGITS, 125))
    return np.array([memory.reuse(words) for words in drawn.max(axis=2).tolist()])


def report_honest(corpora: dict[str, People]) -> None:
    print(f"{'honest repeats':52}{'count':>7}{'99.5 %':>8}{'highest':>8}{'refused':>8}")
    random = np.random.default_rng(0)
    for held_out, (name, people) in itertools.product((False, True), corpora.items()):
        chosen = [speaker for speaker in people if is_held_out(speaker) == held_out]
        pairs = [each for speaker in chosen for each in repeated_words(people[speaker])]
        rows = {f"projected from {len(pairs)} pairs": projected_answers(pairs, random)}
        if name != "Speech Commands":  # One word is no answer.
            real = [each for speaker in chosen for each in honest_answers(people, speaker)]
            rows["real answers"] = np.array(real)
        for kind, scores in rows.items():
            title = f"{'held out' if held_out else 'tuning'}, {name}, {kind}"
            figures = f"{np.percentile(scores, 99.5):8.1f}{scores.max():8.1f}"
            print(f"{title:52}{len(scores):7}{figures}{np.sum(scores >= REUSED):8}")
        print(f"    the most alike pairs: {np.sort(pairs)[-6:].round(1)}")


def splice(
    own: Sequence[Recording], random: Generator, *, own_speeds: bool = False
) -> tuple[str, Samples]:
    """A challenge drawn from the digits that the speaker has said, and an answer cut from those."""
    said = defaultdict(list)
    for word, samples in (piece for recording in own for piece in recording.pieces):
        if word in DIGITS:
            said[DIGITS[word]].append(samples)
    digits = random.choice(sorted(said), CHALLENGE_DIGITS)
    parts = [np.zeros(4000)]
    for digit in digits:
        piece = said[digit][random.integers(len(said[digit]))]
        piece = any_speed(piece, random) if own_speeds else piece
        faded = piece * signal.windows.tukey(len(piece), 160 / len(piece))
        parts += [faded, np.zeros(random.integers(400, 1600))]
    joined = np.concatenate([*parts, parts[0]]).astype(np.float32)
    return " ".join(digits), noises.add_noise(joined, random, 50)


def set_answers(verifier: Verifier, speaker: str, answers: Memory) -> None:
    with verifier.store.database.transaction("write") as tx:
        fingerprints.write(tx, speakers.lock_known(tx, speaker), "answers", memory.pack(answers))


def enrol_held_out(verifier: Verifier, folder: Path) -> list[str]:
    takes = defaultdict(list)
    for row in read_trial_list(folder).enrolments:
        if is_held_out(row.speaker):
            takes[row.speaker].append(row)
    for speaker, own in takes.items():
        try:
            verifier.enroll(speaker, [row.path for row in own], [row.text for row in own])
        except TpsvError as error:
            print(f"{speaker} is not enrolled: {error.code}.")
    return [info.name for info in verifier.speakers()]


def digit_memory(people: People, but: str = "") -> Memory:
    words = (w for name, own in people.items() if name != but for each in own for w in each.words)
    return memory_of(word for word in words if word.token.text in DIGITS)


def report_splices(verifier: Verifier, people: People, enrolled: Sequence[str]) -> None:
    """Through the verifier, with all of a speaker's recordings in a full memory."""
    random, counts = np.random.default_rng(0), defaultdict[str, Counter[str]](Counter)
    for speaker in enrolled:
        own = people[speaker]
        set_answers(verifier, speaker, filled(words_of(own), digit_memory(people, but=speaker)))
        for _ in range(SPLICES_A_SPEAKER):
            prompt, spliced = splice(own, random)
            for name, change in CHANGES.items():
                samples = change(spliced, random)
                reason = verifier.answers.judge_answer(samples, prompt, speaker).result.reason
                counts[name][reason] += 1
                if reason is Reason.OK or verifier.verify(
                    speaker, samples, prompt, sample_rate=SAMPLE_RATE
                ):
                    counts[name]["unchecked"] += 1
    print(f"Of {SPLICES_A_SPEAKER * len(enrolled)} splices by {len(enrolled)} held-out speakers:")
    print(f"{'':20}{'accepted with no check':>24}{'accepted':>10}{'heard_before':>14}")
    for name, count in counts.items():
        print(f"{name:20}{count['unchecked']:24}{count['ok']:10}{count['heard_before']:14}")


def speed_splices(
    own: Sequence[Recording], random: Generator
) -> Iterator[tuple[str, str, Samples]]:
    """Each change's name, with a challenge and its answer."""
    yield "a speed for each word", *splice(own, random, own_speeds=True)
    prompt, spliced = splice(own, random)
    changed = any_speed(spliced, random)
    yield "any speed", prompt, changed
    for name in CHANGES_AFTER_SPEED:
        yield f"any speed, {name}", prompt, CHANGES[name](changed, random)
    for effect, factors in SOX_EFFECTS.items():
        for factor in factors:
            yield f"{effect} {factor}", prompt, sox(effect, factor, spliced)


def report_speeds(model: Model, people: People, enrolled: Sequence[str]) -> None:
    """The check alone, so a splice that it misses may still fail on its voice."""
    random, scores = np.random.default_rng(0), defaultdict[str, list[float]](list)
    for speaker in enrolled:
        own = people[speaker]
        earlier = filled(words_of(own), digit_memory(people, but=speaker))
        for _ in range(SPEED_SPLICES_A_SPEAKER):
            for name, prompt, samples in speed_splices(own, random):
                utterance = align(model, samples, prompt)
                words = heard_words(utterance) if utterance else []
                scores[name].append(memory.reuse(memory.likenesses(words, earlier)))
    print(f"{'splices at other speeds':30}{'count':>7}{'missed':>8}{'lowest':>8}{'median':>8}")
    for name, each in scores.items():
        missed = sum(score < REUSED for score in each)
        print(f"{name:30}{len(each):7}{missed:8}{min(each):8.1f}{np.median(each):8.1f}")


def report_cost(verifier: Verifier, people: People, speaker: str) -> None:
    """The reading, searching and writing that an accepted answer of 8 digits adds."""
    full, random = filled([], digit_memory(people, but=speaker)), np.random.default_rng(0)
    set_answers(verifier, speaker, full)
    times = []
    for _ in range(40):
        prompt, samples = splice(people[speaker], random)
        utterance = align(verifier.model, samples, prompt)
        assert utterance
        with verifier.store.database.transaction("write") as tx:
            owner = speakers.lock_known(tx, speaker)
            start = time.process_time()
            words = heard_words(utterance)
            stored = memory.unpack(fingerprints.read(tx, owner, "answers"))
            fingerprints.write(tx, owner, "answers", memory.pack(memory.remember(stored, words)))
        memory.is_heard_before(words, verifier.answers.memories.of(speaker))
        times.append(1000 * (time.process_time() - start))
    print(
        f"A full memory has {len(full)} digits in {len(memory.pack(full)) // 1024} kB. It adds "
        f"{np.median(times):.1f} ms of CPU time at the median, and {max(times):.1f} ms at most."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for name in "digits", "ravdess", "commands":
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", choices=("honest", "splices", "speeds", "cost"))
    options = parser.parse_args()
    with (
        threadpool_limits(1),
        TemporaryDirectory() as folder,
        Verifier(Path(folder, "voices.db"), key_file=Path(folder, "key")) as verifier,
    ):
        model = verifier.model
        print(f"The model is {model.id}, and the threshold {REUSED}.")
        digits = hear(model, corpus_recordings(options.digits))
        if options.only in (None, "honest"):
            actors = hear(model, without_copies("RAVDESS", corpus_recordings(options.ravdess)))
            repeated = repeated_commands(options.commands)
            commands = hear(model, without_copies("Speech Commands", repeated))
            report_honest({"RAVDESS": actors, "AN4": digits, "Speech Commands": commands})
        if options.only != "honest":
            enrolled = enrol_held_out(verifier, options.digits)
            if options.only in (None, "splices"):
                report_splices(verifier, digits, enrolled)
            if options.only in (None, "speeds"):
                report_speeds(model, digits, enrolled)
            report_cost(verifier, digits, enrolled[0])


if __name__ == "__main__":
    main()

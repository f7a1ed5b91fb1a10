"""Enrols customers from simulated mono calls, and lets their agents try to pass as them.

Usage: python benchmarks/calls.py ASTERISK_FOLDER AGENTS_CORPUS LIST_FOLDER ...

Hold music and announcements come from Debian's asterisk-moh-opsound-wav and
asterisk-core-sounds-en-wav, in /usr/share/asterisk. Every other speaker of a list is used: the
constants were chosen on the rest of libri-dev's. An import is tried on the first list, with
agents from a corpus that has some minutes of each speaker.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.random import Generator

from tpsv import Verifier
from tpsv.audio.channels.lines import HANDSET, telephone
from tpsv.audio.decode import encode_flac, load_audio
from tpsv.audio.features import HOP
from tpsv.audio.spectrogram import analyse
from tpsv.cohort.references import no_references
from tpsv.corpus.reader import read_corpus
from tpsv.corpus.records import Utterance
from tpsv.decision.evidence import Gate
from tpsv.engine.answer import analyse_answer
from tpsv.engine.enrolment.calls import takes_of_calls
from tpsv.engine.enrolment.enrol import enrol
from tpsv.engine.judge import Judge
from tpsv.engine.loading import load_judge
from tpsv.engine.voice import speaker_score
from tpsv.errors import TpsvError
from tpsv.evaluation.making import is_sayable
from tpsv.operations.importing import import_corpus
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.units import SAMPLE_RATE, Samples

MODELS = ("english-neural", "english")
MOST_PEOPLE, MOST_IN_LATER_LISTS = 24, 16
AGENT_SHARES, TALKATIVE_SHARE = (0.2, 0.45), 0.6
AGENTS, CALLS_AN_AGENT, CUSTOMER_SECONDS = 2, 6, 24
TURN_SECONDS = 1, 8
TESTS = 3
LEAST_SECONDS = 30
LINE_NOISE = 10 ** (-38 / 20)


@dataclass(frozen=True)
class Person:
    """`tests` are from another session than `spoken`, if there is one."""

    name: str
    sex: str | None
    spoken: tuple[Utterance, ...]
    tests: tuple[Utterance, ...]


def people_of(folder: Path) -> list[Person]:
    own, people = defaultdict(list), []
    for each in read_corpus(folder / "corpus.tsv").utterances:
        own[each.speaker].append(each)
    for name, all_own in own.items():
        sizes: dict[str | None, int] = defaultdict(int)
        for each in all_own:
            sizes[each.session] += each.path.stat().st_size
        longest = max(sizes, key=lambda session: sizes[session])
        tests = ([each for each in all_own if each.session != longest] or all_own)[-TESTS:]
        spoken = [each for each in all_own if each.session == longest and each not in tests]
        if sum(len(each.load()) for each in spoken) >= LEAST_SECONDS * SAMPLE_RATE:
            people.append(Person(name, all_own[0].sex, (*spoken,), (*tests,)))
    return people


def at_unit_level(samples: Samples) -> Samples:
    return np.asarray(samples / samples.std(), np.float32)


def speech_of(utterances: Sequence[Utterance]) -> Samples:
    """Joined, with only a short pause between two."""
    parts = []
    for samples in (each.load() for each in utterances):
        if heard := analyse(samples):
            first, last = heard.first_frame + np.flatnonzero(heard.active)[[0, -1]]
            parts.append(at_unit_level(samples[max(first - 10, 0) * HOP : (last + 10) * HOP]))
    return np.concatenate(parts)


def turns_of(speech: Samples, count: int, random: Generator) -> list[Samples]:
    """Each ends at the quietest moment within 0.2 s of a drawn time."""
    least, most = TURN_SECONDS
    seconds = np.full(count, float(least))
    for _ in range(round(len(speech) / SAMPLE_RATE - seconds.sum())):
        room = np.flatnonzero(seconds < most)
        seconds[random.choice(room, p=seconds[room] / seconds[room].sum())] += 1
    power = speech[: len(speech) // HOP * HOP].reshape(-1, HOP).var(axis=1)
    ends = (np.cumsum(seconds)[:-1] / seconds.sum() * len(power)).astype(int)
    return np.split(speech, [HOP * (e - 20 + power[e - 20 : e + 20].argmin()) for e in ends])


def murmur(speech: Samples, random: Generator) -> Samples:
    """A loud 0.4 s, which stands for "mm-hm"."""
    length = int(0.4 * SAMPLE_RATE)
    drawn = (
        speech[start : start + length] for start in random.integers(len(speech) - length, size=5)
    )
    return np.asarray(0.6 * max(drawn, key=np.std) * np.hanning(length) ** 0.3, np.float32)


def simulate(
    customer: Samples, agent: Samples, share: float, hold: Sequence[Samples], random: Generator
) -> Samples:
    """(3, n): the customer's, the agent's and the machine's sound. `share` is the agent's.

    hold: a greeting, music and a message that interrupts it; or nothing
    """
    total = min(len(customer) / (1 - share), len(agent) / share)
    speech = [agent[: int(total * share)], customer[: int(total * (1 - share))]]
    speech[0] = speech[0] * np.float32(10 ** random.uniform(-0.3, 0.3))
    count = int(np.ceil(max(map(len, speech)) / SAMPLE_RATE / 5))
    turns = zip(*(turns_of(each, count, random) for each in speech), strict=True)
    sounds, end = [], 0

    def play(track: int, sound: Samples, gap: float) -> None:
        nonlocal end
        sounds.append((track, start := max(end + int(gap * SAMPLE_RATE), 0), sound))
        end = start + len(sound)

    for number, pair in enumerate(turns):
        if hold and number in (0, count // 2):
            greeting, music, message = hold
            for sound in (music, message) * 3 if number else (greeting,):
                play(2, sound, 0.2)
        for side, turn in enumerate(pair):
            play(1 - side, turn, random.uniform(-0.3, 0.6))
            if len(turn) > 2 * SAMPLE_RATE and random.random() < 0.3:
                start = end - int(random.uniform(0.2, 0.8) * len(turn))
                sounds.append((side, start, murmur(speech[1 - side], random)))
    tracks = np.zeros((3, end), np.float32)
    for track, start, sound in sounds:
        tracks[track, start : start + len(sound)] += sound
    return tracks


def by_telephone(samples: Samples) -> Samples:
    noise = np.random.default_rng(len(samples)).normal(0, LINE_NOISE, len(samples))
    return telephone((samples + noise).astype(np.float32), HANDSET)


def hold_sounds(asterisk: Path, random: Generator) -> list[Samples]:
    def load(path: Path) -> Samples:
        return load_audio(path, max_seconds=600)

    tunes, [voice] = sorted(asterisk.glob("moh/*.wav")), asterisk.glob("sounds/en_US*")
    tune, length = load(tunes[random.integers(len(tunes))]), 20 * SAMPLE_RATE
    start = random.integers(len(tune) - length)
    greeting, message = (
        load(voice / f"{name}.wav") for name in ("basic-pbx-ivr-main", "queue-periodic-announce")
    )
    return [*map(at_unit_level, (greeting, tune[start : start + length], message))]


def pairs_of(people: Sequence[Person], random: Generator) -> Iterator[tuple[Person, Person]]:
    """Each is a customer once. Every other agent has their sex, as do all if few have the other."""
    for number, customer in enumerate(people):
        others = [each for each in people if each is not customer]
        fitting = [each for each in others if (each.sex == customer.sex) == (number % 2 == 0)]
        agents = fitting if len(fitting) > 2 else others
        yield customer, agents[random.integers(len(agents))]


class Tally:
    """Whose answers pass the voice gate, with an empty store."""

    def __init__(self, judge: Judge, answers: dict[Person, list[AlignedUtterance]]) -> None:
        self.judge, self.answers = judge, answers
        self.found: dict[str, list[bool]] = defaultdict(list)

    def enrol(self, way: str, samples: Samples, customer: Person, agent: Person) -> None:
        try:
            takes, _ = takes_of_calls(self.judge, samples, SAMPLE_RATE)
            voiceprint = enrol(self.judge, customer.name, takes).voiceprint
        except TpsvError as error:
            print(way, customer.name, agent.name, error.message, file=sys.stderr)
            voiceprint = None
        self.add(way, voiceprint, customer, agent)

    def add(self, way: str, voiceprint: Voiceprint | None, customer: Person, agent: Person) -> None:
        self.found[f"{way}: enrolled"].append(voiceprint is not None)
        if voiceprint is None:
            return
        for person, own in self.answers.items():
            role = {customer: "customer", agent: "agent"}.get(person, "impostor")
            # The impostors are like the agent, in having the customer's sex or the other.
            for answer in own if role != "impostor" or agent.sex in (None, person.sex) else ():
                score = speaker_score(self.judge.model, answer, voiceprint, no_references)
                self.found[f"{way}: {role}"].append(score >= self.judge.thresholds[Gate.SPEAKER])


def answers_of(judge: Judge, person: Person) -> list[AlignedUtterance]:
    model, answers = judge.model, list[object]()
    for each in person.tests:
        transcript = model.language.transcribe(each.text or "")
        answers += analyse_answer(model, by_telephone(at_unit_level(each.load())), [transcript])
    return [each for each in answers if isinstance(each, AlignedUtterance) and each.has_voice]


def single_calls(tallies: Sequence[Tally], people: Sequence[Person], asterisk: Path) -> None:
    random = np.random.default_rng(0)
    shares = random.permutation(np.linspace(*AGENT_SHARES, len(people)))
    for number, (pair, share) in enumerate(zip(pairs_of(people, random), shares, strict=True)):
        customer, agent = (speech_of(person.spoken) for person in pair)
        hold = () if number % 3 else hold_sounds(asterisk, random)
        tracks = simulate(customer, agent, share, hold, random)
        call, alone = by_telephone(tracks.sum(axis=0)), by_telephone(tracks[0][tracks[0] != 0])
        for tally in tallies:
            tally.enrol("call", call, *pair)
            tally.enrol("alone", alone, *pair)


def imported(
    judges: Sequence[Judge], people: Sequence[Person], corpus: Path, folder: Path
) -> list[Tally]:
    """Agents speak more than their customers, and never say the same twice."""
    random, pairs, listed = np.random.default_rng(0), [], read_corpus(corpus)
    (calls := folder / "calls").mkdir()
    for number, name in enumerate(listed.speakers[:AGENTS]):
        own = [each for each in listed.utterances if each.speaker == name]
        sayable = (each for each in own if is_sayable(judges[0].model.language, each.text))
        tests = sorted(sayable, key=lambda each: each.path.stat().st_size)[:TESTS]
        agent = Person(name, own[0].sex, tuple(u for u in own if u not in tests), (*tests,))
        parts = np.array_split(speech_of(agent.spoken), CALLS_AN_AGENT)
        for customer, part in zip(people[number::AGENTS], parts, strict=False):
            said = speech_of(customer.spoken)[: CUSTOMER_SECONDS * SAMPLE_RATE]
            call = simulate(said, part, TALKATIVE_SHARE, (), random).sum(axis=0)
            (calls / f"{customer.name}.flac").write_bytes(encode_flac(by_telephone(call)))
            pairs.append((customer, agent))
    answers = {person: answers_of(judges[0], person) for person in set(chain(*pairs))}
    tallies = [Tally(judge, answers) for judge in judges]
    for model, tally in zip(MODELS, tallies, strict=True):
        with Verifier(folder / f"{model}.db", key_file=folder / "key", model=model) as verifier:
            refused = {
                each.speaker: each.why
                for each in import_corpus(verifier, read_corpus(calls, loose_files=True))
                if each.why
            }
            print(refused, file=sys.stderr)
            for customer, agent in pairs:
                made = None if customer.name in refused else verifier.voiceprint(customer.name)
                tally.add("import", made, customer, agent)
    return tallies


def show(name: str, tallies: Sequence[Tally]) -> None:
    for model, tally in zip(MODELS, tallies, strict=True):
        for what, each in sorted(tally.found.items()):
            print(f"{name}, {model}, {what}: {sum(each)} of {len(each)}", flush=True)


if __name__ == "__main__":
    asterisk, agents, *lists = map(Path, sys.argv[1:])
    judges = [*map(load_judge, MODELS)]
    for folder in lists:
        is_first = folder == lists[0]
        chosen = people_of(folder)[1::2][: MOST_PEOPLE if is_first else MOST_IN_LATER_LISTS]
        answers = {person: answers_of(judges[0], person) for person in chosen}
        single_calls(tallies := [Tally(judge, answers) for judge in judges], chosen, asterisk)
        show(folder.name, tallies)
        if is_first:
            with TemporaryDirectory() as temporary:
                show(folder.name, imported(judges, chosen, agents, Path(temporary)))

"""Times every feature through each interface that has it, on small and large inputs.

    PYTHONPATH=. python benchmarks/features.py CORPUS [PART ...] [--model english-neural]

Run it from the project's root with the `test` extra. CORPUS has transcripts, and 30 speakers with
five minutes each. The parts are library, command, http, stream, peer and jobs; by default, all.
The library and the service are warm, and a command starts cold. The peer is CAM++ alone.
"""

import argparse
import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

import psutil
from campplus import embed, networks
from commands import Usage, own_store, run
from inputs import TAKES, People, Speech, people_in, speech_of, write_corpus, write_list
from threadpoolctl import threadpool_limits
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.service.calls import padded
from tests.service.servers import Server, forget_answers, ok, running
from tpsv import TpsvError, Verifier
from tpsv.audio.decode import to_16_bits
from tpsv.files import LEXICON
from tpsv.units import SAMPLE_RATE, Seconds

PARTS = ("library", "command", "http", "stream", "peer", "jobs")
SPEAKER, NEWCOMER = "ada", "newcomer"
OTHERS = 9
REPEATS = 3
FRAME_BYTES = 2 * SAMPLE_RATE // 50
FEW, MANY = 3, 30
RECORDINGS_A_SPEAKER, TRAINING_RECORDINGS = 7, 3

Takes: TypeAlias = Sequence[tuple[Path, Speech]]
Timed: TypeAlias = Callable[[], object]
"""What is timed. It returns how it ended, so that a quick refusal cannot pass for speed."""


@dataclass(frozen=True)
class Library:
    own: Verifier

    def cpu_seconds(self) -> Seconds:
        return time.process_time()

    def login(self, takes: Takes) -> Timed:
        return lambda: self.own.verify(SPEAKER, takes[0][0]).reason.value

    def enrol(self, takes: Takes) -> Timed:
        paths, texts = [path for path, _ in takes], [said.text for _, said in takes]
        return lambda: self.own.enroll(NEWCOMER, paths, texts).takes

    def confirm(self, takes: Takes) -> Timed:
        [(path, said)] = takes
        learn = partial(self.own.enroll, SPEAKER, path, said.text, add=True, confirmed=True)
        return lambda: len(learn().learned)

    def identify(self, takes: Takes) -> Timed:
        return lambda: self.own.identify(takes[0][0]).speaker


@dataclass(frozen=True)
class Command:
    runs: list[Usage] = field(default_factory=list)

    def cpu_seconds(self) -> Seconds:
        return sum(each.cpu_seconds for each in self.runs)

    def login(self, takes: Takes) -> Timed:
        return partial(self._run, "verify", SPEAKER, takes[0][0])

    def enrol(self, takes: Takes) -> Timed:
        texts = (f"--text={said.text}" for _, said in takes)
        return partial(self._run, "enroll", NEWCOMER, *(path for path, _ in takes), *texts)

    def confirm(self, takes: Takes) -> Timed:
        [(path, said)] = takes
        options = "--add", "--confirmed", f"--text={said.text}"
        return partial(self._run, "enroll", SPEAKER, path, *options)

    def identify(self, takes: Takes) -> Timed:
        return partial(self._run, "identify", takes[0][0])

    def _run(self, *arguments: str | Path) -> str:
        self.runs.append(run(*arguments))
        return f"{self.runs[-1].megabytes:.0f} MB"


@dataclass(frozen=True)
class Service:
    server: Server

    def cpu_seconds(self) -> Seconds:
        parent = psutil.Process(self.server.process.pid)
        return float(sum(sum(each.cpu_times()[:2]) for each in (parent, *parent.children())))

    def post(self, path: str, **request: Any) -> Any:
        return ok(self.server.api.post(f"/v1/{path}", **request))


class Http(Service):
    def login(self, takes: Takes) -> Timed:
        return lambda: self._answered(takes)["result"]["reason"]

    def enrol(self, takes: Takes) -> Timed:
        def enrol() -> object:
            own = f"enrolments/{self.server.start('enrolments', NEWCOMER)['id']}"
            for path, said in takes:
                self.post(f"{own}/takes", params={"text": said.text}, content=path.read_bytes())
            return self.post(f"{own}/finish")["result"]["takes"]

        return enrol

    def confirm(self, takes: Takes) -> Timed:
        answered = self._answered(takes, learn=True)
        return lambda: len(self.post(f"challenges/{answered['id']}/confirm")["learned"])

    def _answered(self, takes: Takes, **terms: bool) -> Any:
        started = self.server.start("challenges", SPEAKER, **terms)
        return started | ok(self.server.answer(started, takes[0][0].read_bytes()))


class Stream(Service):
    """The frames of 20 ms are sent as fast as they are taken."""

    def login(self, takes: Takes) -> Timed:
        sound = to_16_bits(padded(takes[0][1].samples, 0.3, 1.5)).tobytes()

        def call() -> object:
            started = self.server.start("challenges", SPEAKER)
            query = f"token={started['token']}&encoding=s16le&sample_rate={SAMPLE_RATE}"
            address = self.server.url.replace("http", "ws")
            with connect(f"{address}/v1/recorder/stream?{query}", proxy=None) as socket:
                with suppress(ConnectionClosed):
                    for at in range(0, len(sound), FRAME_BYTES):
                        socket.send(sound[at : at + FRAME_BYTES])
                outcome = json.loads(socket.recv(timeout=60))["outcome"]
            return (self.server.read(started)["result"] or {}).get("reason", outcome)

        return call


class Peer:
    """It checks no words, and keeps nothing."""

    def cpu_seconds(self) -> Seconds:
        return time.process_time()

    def login(self, takes: Takes) -> Timed:
        return lambda: len([embed(networks()[0], path) for path, _ in takes])

    enrol = confirm = identify = login


Interface: TypeAlias = Library | Command | Http | Stream | Peer


def cases_of(own: Verifier, people: People, folder: Path) -> dict[str, tuple[str, Takes]]:
    """Enrols some speakers. Each case is a method of the interfaces, with its recordings."""
    first, second, *others = (iter(each) for each in people.values())

    def saved(*speech: Speech) -> Takes:
        return [(said.saved(folder / f"{id(said)}.wav"), said) for said in speech]

    for name, unused in (SPEAKER, first), *((f"other {n}", others[n]) for n in range(OTHERS)):
        takes = [*islice(unused, TAKES)]
        own.enroll(name, [each.path for each in takes], [each.text or "" for each in takes])
    short, usual, long = (speech_of(own.model, first, seconds) for seconds in (1.5, 4, 30))
    answers = {"1.5 s": saved(short), "4 s": saved(usual), "30 s": saved(long)}
    enrolment = saved(*(speech_of(own.model, second, 12) for _ in range(10)))
    return {
        **{f"a login, {size}": ("login", takes) for size, takes in answers.items()},
        "a login, 4 s with a restart": ("login", saved(usual.restarted())),
        "enrolling 12 s": ("enrol", enrolment[:1]),
        "enrolling 120 s": ("enrol", enrolment),
        **{f"confirming {size}": ("confirm", answers[size]) for size in ("4 s", "30 s")},
        **{f"identifying {size}": ("identify", answers[size]) for size in ("1.5 s", "30 s")},
    }


def reset(own: Verifier, prompt: str) -> None:
    """So that the same recording can be used again, as the answer to a new challenge."""
    if own.store.find(NEWCOMER):
        own.delete(NEWCOMER)
    own.forget(SPEAKER)
    own.voiceprint(SPEAKER)  # Forgetting leaves it to be rebuilt.
    own.unlock(SPEAKER)
    forget_answers(own.store, SPEAKER)
    with suppress(TpsvError):
        own.store.attempts.spend(SPEAKER, own.answers.limits, own.judge.id)
    own.unlock(SPEAKER)
    own.store.attempts.challenge(SPEAKER, prompt, own.answers.limits)


def measure(own: Verifier, interface: Interface, method: str, takes: Takes) -> str:
    if not hasattr(interface, method):
        return ""
    times = []
    for _ in range(1 if isinstance(interface, Command) else 1 + REPEATS):
        reset(own, takes[0][1].text)
        timed, start = getattr(interface, method)(takes), interface.cpu_seconds()
        ending = timed()
        times.append(interface.cpu_seconds() - start)
    return f"{1000 * median(times[-REPEATS:]):.0f} ({ending})"


def interfaces(own: Verifier, people: People, parts: Sequence[str], folder: Path) -> None:
    cases = cases_of(own, people, folder)
    with ExitStack() as stack:
        known: dict[str, Interface] = {
            "library": Library(own),
            "command": Command(),
            "peer": Peer(),
        }
        if {"http", "stream"} & {*parts}:
            key = own.store.api_keys.create("benchmark")
            store = os.environ["TPSV_STORE"], Path(os.environ["TPSV_KEY_FILE"])
            server = stack.enter_context(running(*store, api_key=key))
            known |= {"http": Http(server), "stream": Stream(server)}
        print(f"| CPU time, ms | {' | '.join(parts)} |")
        for name, case in cases.items():
            cells = (measure(own, known[part], *case) for part in parts)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


def jobs_on(people: People, folder: Path) -> Iterator[tuple[str, Usage]]:
    folder.mkdir()
    own_store(folder)
    listed = write_list(folder / "list", people)
    corpus = write_corpus(folder / "corpus.tsv", chain.from_iterable(people.values()))
    yield "enroll --from", run("enroll", "--from", listed / "enroll.tsv")
    yield "check", run("check")
    yield "evaluate", run("evaluate", listed, "--out", folder / "results")
    yield "phonemes", run("phonemes", corpus, "--out", folder / "ranking")
    # Training's time goes with its speech and its conditions, so both are kept small.
    write_corpus(corpus, (each for own in people.values() for each in own[:TRAINING_RECORDINGS]))
    (recipe := folder / "recipe.toml").write_text('conditions = ["clean", "telephone"]')
    options = "--base=english", f"--recipe={recipe}", f"--out={folder / 'model'}"
    yield "train --base", run("train", corpus, *options)


def jobs(people: People, folder: Path) -> None:
    """Each at one size and at ten times that."""
    sized = [
        {name: people[name][:RECORDINGS_A_SPEAKER] for name in [*people][:count]}
        for count in (FEW, MANY)
    ]
    for some in sized:
        for job, usage in jobs_on(some, folder / f"{len(some)} speakers"):
            print(f"{job}, {len(some)} speakers: {usage}", flush=True)
    for repeats in 10, 100:
        listed = write_list(folder / f"{repeats} times", sized[0], repeats)
        usage = run("evaluate", listed, "--out", listed / "results")
        print(f"evaluate, {FEW} speakers with each trial {repeats} times: {usage}", flush=True)
    lexicon = LEXICON / "fr" / "words.dict"
    print("train --lexicon:", run("train", "--lexicon", lexicon, "--out", folder / "french"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--model", default="english")
    options = parser.parse_args()
    if unknown := {*options.parts} - {*PARTS}:
        parser.error(f"There is no part {unknown.pop()}. Choose from {', '.join(PARTS)}.")
    os.environ["TPSV_MODEL"] = options.model
    with TemporaryDirectory() as name, threadpool_limits(1):
        with Verifier(own_store(Path(name))) as own:
            people = people_in(own.model, options.corpus.absolute())
            if parts := [part for part in options.parts if part != "jobs"]:
                interfaces(own, people, parts, Path(name))
        if "jobs" in options.parts:
            jobs(people, Path(name))


if __name__ == "__main__":
    main()

"""The studies' seeded split of each speaker's recordings into training and test."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import chain, groupby

from tpsv.corpus.problems import Problem, Report
from tpsv.corpus.records import Corpus, Utterance
from tpsv.errors import TpsvError


class Sessions(StrEnum):
    """Whether the tests come from the same sessions as the training speech."""

    SAME = "same"
    DIFFERENT = "different"


@dataclass(frozen=True)
class Design:
    """The choices that every study shares. `degrade` names a degradation."""

    sessions: Sessions
    degrade: str
    seed: int


@dataclass(frozen=True)
class Split:
    """One speaker's recordings, in the order in which a study should draw on them."""

    speaker: str
    sex: str | None
    sessions: Sessions
    training: tuple[Utterance, ...]
    test: tuple[Utterance, ...]

    def tests_after(self, trained_on: Iterable[Utterance]) -> tuple[Utterance, ...]:
        """With `Sessions.SAME`, keep only the tests from sessions that were really trained on."""
        if self.sessions is Sessions.DIFFERENT:
            return self.test
        reached = {utterance.session for utterance in trained_on}
        return tuple(utterance for utterance in self.test if utterance.session in reached)

    def remaining_tests(self, trained_on: Sequence[Utterance]) -> tuple[Utterance, ...]:
        """Like `tests_after`, but within a session unused training recordings are tests too."""
        used = set(trained_on)
        spare = (each for each in self.training if each not in used)
        tests = (*self.test, *spare) if self.sessions is Sessions.SAME else self.test
        return replace(self, test=tests).tests_after(trained_on)


def split_speakers(corpus: Corpus, sessions: Sessions, seed: int, report: Report) -> list[Split]:
    """Halve each session (`SAME`), or train on the largest and test on the rest (`DIFFERENT`).

    A speaker's split depends on no other speaker. Those who cannot be split go to `report`.
    """
    splits = []
    for speaker, spoken in groupby(corpus.utterances, lambda utterance: utterance.speaker):
        draw = random.Random(f"{seed} {speaker}")
        by_session = _by_session(list(spoken), draw)
        training, test = (
            _halve(by_session) if sessions is Sessions.SAME else _apart(by_session, draw)
        )
        if training and test:
            splits.append(Split(speaker, training[0].sex, sessions, tuple(training), tuple(test)))
        else:
            report(Problem(f"speaker {speaker}", f"left out: they lack {_NEEDS[sessions]}."))
    if len(splits) < 2:
        raise TpsvError(
            "too_few_speakers",
            f"A study needs two speakers who each have {_NEEDS[sessions]}, and {corpus.path} has "
            f"{len(splits)}. {_REMEDIES[sessions]}",
        )
    return splits


_NEEDS = {Sessions.SAME: "two recordings in one session", Sessions.DIFFERENT: "two sessions"}
_REMEDIES = {
    Sessions.SAME: "Run `tpsv corpus check` on it, or try --sessions different.",
    Sessions.DIFFERENT: "Name the sessions in the corpus, or use --sessions same.",
}


def _by_session(utterances: list[Utterance], draw: random.Random) -> list[list[Utterance]]:
    draw.shuffle(utterances)
    sessions = defaultdict(list)
    for utterance in utterances:
        sessions[utterance.session].append(utterance)
    return sorted(sessions.values(), key=len, reverse=True)


def _halve(sessions: Sequence[list[Utterance]]) -> tuple[list[Utterance], list[Utterance]]:
    usable = [session for session in sessions if len(session) > 1]
    return [*chain(*(each[::2] for each in usable))], [*chain(*(each[1::2] for each in usable))]


def _apart(
    sessions: Sequence[list[Utterance]], draw: random.Random
) -> tuple[list[Utterance], list[Utterance]]:
    # A recording of no stated session might belong to any.
    named = [session for session in sessions if session[0].session is not None]
    test = [*chain(*named[1:])]
    draw.shuffle(test)
    return [*chain(*named[:1])], test

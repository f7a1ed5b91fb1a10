"""What goes into the store and what comes out. Times are seconds since the Unix epoch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from tpsv.store.clock import is_current
from tpsv.units import Seconds

Context = tuple[str | int | float, ...]
"""A value's role and owner. A value decrypts only with the context that it was encrypted with."""

MAX_REFERENCE_RECORDINGS = 1000
MAX_WATCHED_VOICES = 1000


def name_context(speaker_id: str, name_hash: str) -> Context:
    return (speaker_id, name_hash, "name")


def profile_context(speaker_id: str, name_hash: str) -> Context:
    return (speaker_id, name_hash, "profile")


@dataclass(frozen=True)
class Owner:
    """One revision of one speaker. Each of their encrypted values is bound to it."""

    id: str
    name: str
    revision: str

    def take_context(self, position: int, count: int, part: str) -> Context:
        return self._context("take", position, count, part)

    def voiceprint_context(self, model_id: str) -> Context:
        return self._context("voiceprint", model_id)

    def fingerprints_context(self, source: str) -> Context:
        return self._context("fingerprints", source)

    def _context(self, *role: str | float) -> Context:
        return (self.id, self.name, self.revision, *role)


@dataclass(frozen=True)
class StoredTake:
    """One enrolment recording and what is said in it: as written, and as `sounds`."""

    text: str
    audio: bytes = field(repr=False)
    sounds: bytes = field(default=b"", repr=False)


Channel: TypeAlias = Literal["wideband", "telephone"]


@dataclass(frozen=True)
class LearnedTake:
    """A confirmed answer that the voiceprint holds. `speaker_score` is by the enrolment alone."""

    id: str
    time: Seconds
    speech_seconds: Seconds
    channel: Channel
    speaker_score: float
    reference: str | None = None


@dataclass(frozen=True)
class KeptAnswer:
    """An answer to a challenge that was made with `learn`."""

    take: StoredTake
    is_heard_before: bool


@dataclass(frozen=True)
class Consent:
    """The caller's own record that the person agreed: where to find it, and when they did."""

    reference: str
    time: Seconds


@dataclass(frozen=True)
class Profile:
    """`language` is None for the model's own."""

    language: str | None = None
    consents: tuple[Consent, ...] = ()


@dataclass(frozen=True)
class NewReference:
    """What others need of a voice. The store interprets none of it.

    `group` names a model and a use, such as one band's references. An owner has one in a group.
    """

    group: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class Recording:
    """One that the operator added. `name` is a file's name, or a watched voice's label."""

    name: str
    seconds: Seconds
    added: Seconds
    id: str


MatchAction: TypeAlias = Literal["watchlist-match", "same-voice", "synthetic-voice"]


@dataclass(frozen=True)
class Match:
    """A voice that some speech was like. `id` is a watched voice's, or a pseudonym."""

    action: MatchAction
    id: str


@dataclass(frozen=True)
class NewSpeaker:
    """All that an enrolment saves.

    `fingerprints` are those of the takes. Those of earlier answers stay only if `is_addition`,
    and so do the learned takes. `consent` joins any earlier ones.
    """

    takes: Sequence[StoredTake]
    speech_seconds: Seconds
    model_id: str
    voiceprint: bytes = field(repr=False)
    references: Sequence[NewReference] = ()
    fingerprints: bytes | None = field(default=None, repr=False)
    is_addition: bool = False
    matches: Sequence[Match] = ()
    language: str | None = None
    consent: Consent | None = None


@dataclass(frozen=True)
class Fingerprints:
    """Of a speaker's takes and of their accepted answers. Each is None until it is first saved."""

    revision: str
    takes: bytes | None = field(repr=False)
    answers: bytes | None = field(repr=False)


@dataclass(frozen=True)
class SpeakerInfo:
    """`revision` is a random token, drawn anew each time that the speaker's takes are saved.

    `used` is when they were last enrolled or accepted, to within an hour. `language` is None for
    the model's own.
    """

    name: str
    created: Seconds
    updated: Seconds
    takes: int
    speech_seconds: Seconds
    revision: str
    used: Seconds
    language: str | None
    consents: tuple[Consent, ...]


@dataclass(frozen=True)
class Scores:
    """What an answer was decided by. `gates` has each one's score and threshold."""

    model: str
    channel: Channel | None
    gates: dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Attempt:
    """An answer to a challenge that was judged. `reference` is the caller's own."""

    time: Seconds
    decision: str
    reason: str
    reference: str | None
    scores: Scores | None = None


@dataclass(frozen=True)
class History:
    """`failures` are those in a row. `locked_until` is None if no challenge would be refused."""

    failures: int
    locked_until: Seconds | None
    attempts: tuple[Attempt, ...]
    """The last few, oldest first."""


class Form(NamedTuple):
    """What kind of prompt. `digits` is None for a sentence, and `language` for the model's own."""

    digits: int | None = None
    language: str | None = None

    @property
    def hardness(self) -> float:
        """A sentence counts as harder than any digits, which ten recordings can say."""
        return self.digits or math.inf

    def serves(self, asked: "Form") -> bool:
        """Digits stand in for fewer digits, and nothing else for anything."""
        is_alike = (self.language, self.digits is None) == (asked.language, asked.digits is None)
        return is_alike and self.hardness >= asked.hardness


@dataclass(frozen=True)
class Challenge:
    """A prompt that one speaker may answer once, before `expires`.

    is_local: it was last asked for with no ticket, by the library or the command line
    """

    id: str
    prompt: str
    expires: Seconds
    issued: Seconds
    form: Form
    is_local: bool = False

    def is_current(self, now: Seconds) -> bool:
        return is_current(now, self.issued, self.expires)


@dataclass(frozen=True)
class FirstAnswer:
    """An answer that left its judge unsure, and waits `lifetime` for a second.

    `judge` names the model and thresholds. No other judge is given it, and no login with another
    `actor` or `reference`. The store fills those two in.
    """

    judge: str
    speaker_score: float = field(repr=False)
    fingerprints: bytes = field(repr=False)
    lifetime: Seconds
    actor: str = ""
    reference: str | None = None


@dataclass(frozen=True)
class Limits:
    """Limits on one name's challenges. configs/policy.toml explains them."""

    challenge_seconds: Seconds
    challenges_per_hour: int
    max_failures: int
    lockout_seconds: Seconds

"""What the verifier answers."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from tpsv.decision.evidence import Gate
from tpsv.decision.reasons import Decision, Reason
from tpsv.scoring.utterance import WordScore
from tpsv.store.records import Attempt, Channel, Consent, LearnedTake
from tpsv.units import Seconds

FlagKind: TypeAlias = Literal["watchlist", "same_voice", "synthetic_voice"]


@dataclass(frozen=True)
class Flag:
    """The voice is like a watched one, or like the speaker enrolled under another `name`.

    Or an enrolment sounds synthetic: then `name` is its own, `id` is empty and `score` is low.
    `id` is what the audit trail shows in the name's place. Never tell the person who spoke.
    """

    kind: FlagKind
    name: str
    id: str
    score: float
    threshold: float


@dataclass(frozen=True)
class Verification:
    """Higher scores are better, and a score is None where none could be had.

    It is true only if the attempt is accepted.
    """

    decision: Decision
    reason: Reason
    message: str
    prompt: str
    speaker_score: float | None
    text_score: float | None
    posterior_score: float | None
    speaker_threshold: float
    text_threshold: float
    words: tuple[WordScore, ...]
    references: int = 0
    """How many other people in the store the voice was compared with."""
    is_second_answer: bool = False
    """Whether it was judged together with a first answer, which then set `speaker_threshold`."""
    flags: tuple[Flag, ...] = ()
    """They change no decision."""
    clone_score: float | None = None
    """How like this person's own speech it is, and unlike a clone's. About 0 is usual."""
    clone_threshold: float | None = None
    channel: Channel | None = None
    """What the sound's bandwidth suggests."""
    language: str | None = None
    """That of the prompt and the message. None for a trained model's own."""
    model: str | None = None
    """The id of the model that judged it, which begins with its name."""

    def gates(self) -> dict[Gate, tuple[float, float]]:
        """The score and the threshold of each gate that has a score."""
        pairs = {
            Gate.SPEAKER: (self.speaker_score, self.speaker_threshold),
            Gate.TEXT: (self.text_score, self.text_threshold),
            Gate.CLONE: (self.clone_score, self.clone_threshold),
        }
        return {g: (s, t) for g, (s, t) in pairs.items() if s is not None and t is not None}

    @property
    def accepted(self) -> bool:
        return self.decision is Decision.ACCEPT

    def __bool__(self) -> bool:
        return self.accepted


@dataclass(frozen=True)
class LeftOut:
    """An enrolment take's `reason` is that of a `retry`, or else `not_the_text` or `repeated`.

    A call's is `other_voice`, `agent`, `announcement`, `music` or `doubtful`.
    """

    take: str
    why: str
    reason: str | None = None


@dataclass(frozen=True)
class Enrolment:
    """`advice` says what more is needed, and is None if nothing is."""

    speaker: str
    takes: int
    speech_seconds: Seconds
    phoneme_coverage: float
    """The share of the language's phonemes that were heard."""
    missing_phonemes: tuple[str, ...]
    advice: str | None
    left_out: tuple[LeftOut, ...] = ()
    flags: tuple[Flag, ...] = ()
    learned: tuple[LearnedTake, ...] = ()
    """The confirmed answers that the voiceprint holds besides, the oldest first."""
    model: str | None = None


@dataclass(frozen=True, kw_only=True)
class SpeakerReport(Enrolment):
    """With the fields of the store's `History`."""

    language: str | None
    consents: tuple[Consent, ...]
    drift: float | None
    """How far their speaker score has lately fallen, if that is more than chance."""
    failures: int
    locked_until: Seconds | None
    attempts: tuple[Attempt, ...]

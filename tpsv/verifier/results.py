"""What the verifier answers."""

from dataclasses import dataclass
from enum import StrEnum

from tpsv.units import Seconds


class Decision(StrEnum):
    ACCEPT = "accept"
    REJECT = "reject"
    RETRY = "retry"


class Reason(StrEnum):
    OK = "ok"
    WRONG_SPEAKER = "wrong_speaker"
    WRONG_TEXT = "wrong_text"
    WRONG_ORDER = "wrong_order"
    EXTRA_SPEECH = "extra_speech"
    NO_SPEECH = "no_speech"
    TOO_SHORT = "too_short"
    PROMPT_TOO_SHORT = "prompt_too_short"
    TOO_NOISY = "too_noisy"
    NARROWBAND = "narrowband"
    ECHO = "echo"

    @property
    def decision(self) -> Decision:
        if self is Reason.OK:
            return Decision.ACCEPT
        refusals = Reason.WRONG_SPEAKER, Reason.WRONG_TEXT, Reason.WRONG_ORDER, Reason.EXTRA_SPEECH
        return Decision.REJECT if self in refusals else Decision.RETRY

    @property
    def message(self) -> str:
        return _MESSAGES[self]


_MESSAGES = {
    Reason.OK: "The voice and the words match.",
    Reason.WRONG_SPEAKER: "The voice is not the enrolled speaker's.",
    Reason.WRONG_TEXT: "The words are not the prompt's. Read all of it, exactly as written.",
    Reason.WRONG_ORDER: "Some words are out of order. Read the prompt exactly as written.",
    Reason.EXTRA_SPEECH: "There is other speech besides the prompt. Say the prompt alone.",
    Reason.NO_SPEECH: "No speech was heard. Check the microphone, and speak up.",
    Reason.TOO_SHORT: "There is too little speech to judge. Read the whole prompt.",
    Reason.PROMPT_TOO_SHORT: "The prompt is too short to identify anyone. Use a longer one.",
    Reason.TOO_NOISY: "It is too noisy to judge. Move somewhere quieter, or nearer the microphone.",
    Reason.NARROWBAND: "The sound is too muffled to judge. Use a better microphone or line.",
    Reason.ECHO: "The room echoes too much to judge. Move nearer the microphone.",
}


@dataclass(frozen=True)
class WordScore:
    """`score` is the word's mean log-likelihood less that of the best-fitting sounds."""

    word: str
    start: Seconds
    end: Seconds
    score: float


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

    @property
    def accepted(self) -> bool:
        return self.decision is Decision.ACCEPT

    def __bool__(self) -> bool:
        return self.accepted


@dataclass(frozen=True)
class LeftOut:
    take: str
    why: str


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

"""The three decisions, the reasons for them, and what to tell the person who spoke."""

from enum import StrEnum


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
    BACKGROUND_SPEECH = "background_speech"
    INTERRUPTED = "interrupted"
    HEARD_BEFORE = "heard_before"
    LIKELY_CLONE = "likely_clone"
    NO_SPEECH = "no_speech"
    TOO_SHORT = "too_short"
    PROMPT_TOO_SHORT = "prompt_too_short"
    TOO_NOISY = "too_noisy"
    NARROWBAND = "narrowband"
    ECHO = "echo"
    CLIPPED = "clipped"
    WHISPERED = "whispered"
    SHOUTED = "shouted"
    DROPOUT = "dropout"
    UNLIKE_CHANNEL = "unlike_channel"
    SECOND_ANSWER = "second_answer"

    @property
    def decision(self) -> Decision:
        if self is Reason.OK:
            return Decision.ACCEPT
        return Decision.REJECT if self in _REJECTIONS else Decision.RETRY

    @property
    def message(self) -> str:
        return _MESSAGES[self]


_REJECTIONS = (
    Reason.WRONG_SPEAKER,
    Reason.WRONG_TEXT,
    Reason.WRONG_ORDER,
    Reason.HEARD_BEFORE,
    Reason.LIKELY_CLONE,
)
# These fit a caller too, who has nothing to read and no microphone to set.
_MESSAGES = {
    Reason.OK: "The voice and the words match.",
    Reason.WRONG_SPEAKER: "The voice is not the enrolled speaker's.",
    Reason.WRONG_TEXT: "The words are not the prompt's. Say all of it, word for word.",
    Reason.WRONG_ORDER: "Some words are out of order. Say the prompt word for word.",
    Reason.EXTRA_SPEECH: "There is other speech besides the prompt. Say the prompt alone.",
    Reason.BACKGROUND_SPEECH: "Someone is talking in the background. Move somewhere quieter.",
    Reason.INTERRUPTED: "The prompt was broken up by restarts or other sounds. Say it in one go.",
    Reason.HEARD_BEFORE: "This is a recording that was heard before. Say the prompt afresh.",
    Reason.LIKELY_CLONE: "The voice is like the enrolled speaker's, but may be an imitation.",
    Reason.NO_SPEECH: "No speech was heard. Check that you are not muted, and speak up.",
    Reason.TOO_SHORT: "There is too little speech to judge. Say all of the words.",
    Reason.PROMPT_TOO_SHORT: "The prompt is too short to identify anyone. Use a longer one.",
    Reason.TOO_NOISY: "It is too noisy to judge. Move somewhere quieter, or speak up.",
    Reason.NARROWBAND: "The sound is too muffled to judge. Try another device or connection.",
    Reason.CLIPPED: "The sound is distorted by being too loud. Speak from further away.",
    Reason.ECHO: "The room echoes too much to judge. Speak close to your device.",
    Reason.WHISPERED: "A whisper cannot be judged. Speak in your usual voice.",
    Reason.SHOUTED: "A raised voice cannot be judged. Speak calmly, in your usual voice.",
    Reason.DROPOUT: "The sound cut out. Check your headset or connection, and say it again.",
    Reason.UNLIKE_CHANNEL: "Use the kind of device or phone line that you enrolled with.",
    Reason.SECOND_ANSWER: "One more answer is needed to be sure.",
}

"""Listens to an answer or a take while it is spoken, and says when and how it has ended."""

from enum import StrEnum

import numpy as np

from tpsv.audio.headerless import Encoding
from tpsv.audio.stream import AudioStream
from tpsv.model.model import Model
from tpsv.scoring.live.follower import Follower
from tpsv.scoring.live.frames import FrameScorer
from tpsv.units import FRAME_RATE, SAMPLE_RATE, Samples, Seconds

MAX_STREAM_SECONDS = 40
MAX_SILENCE_SECONDS = 8
MAX_PAUSE_SECONDS = 3
# Scattered frames are missed far less than a whole syllable is.
MAX_LOST_SHARE = 0.2
MAX_DROPOUT_SECONDS = 0.15

_STEP: Seconds = 0.2
_AFTER_LAST_WORD: Seconds = 0.5
# A step with less speech than this holds only a click or a breath.
_SYLLABLE: Seconds = 0.06
# A cough, or the echo of the prompt's end, is shorter than this and does not begin the answer.
_BEGUN: Seconds = 1.0
_WORD: Seconds = 0.3


class Ending(StrEnum):
    FINISHED = "finished"
    STOPPED = "stopped"
    UNFINISHED = "unfinished"
    OTHER_WORDS = "other_words"
    KEY_PRESSED = "key_pressed"
    SILENCE = "silence"
    HUNG_UP = "hung_up"
    STALLED = "stalled"
    LOST_AUDIO = "lost_audio"
    TOO_LONG = "too_long"

    @property
    def advice(self) -> str | None:
        """What to tell the speaker. None if the recording is fit to be judged."""
        return _ADVICE.get(self)


_ADVICE = {
    Ending.UNFINISHED: "Only part of that was heard. Try again, and say all of it.",
    Ending.OTHER_WORDS: "Those were not the words that were asked for. Try again.",
    Ending.KEY_PRESSED: "A key was pressed. Say your answer aloud instead.",
    Ending.SILENCE: "Nothing was heard. Check that you are not muted, and try again.",
    Ending.HUNG_UP: "The call ended before the answer did.",
    Ending.STALLED: "The sound stopped coming through. Try again.",
    Ending.LOST_AUDIO: "The line is breaking up. Try again.",
    Ending.TOO_LONG: "That went on for too long. Say only what you are asked to.",
}


class Listener:
    """Add frames to `audio`, which costs next to nothing, and call `listen` when it `is_due`.

    It works in fixed steps, so the ending does not depend on the size of the frames.
    """

    def __init__(self, model: Model, prompt: str, encoding: Encoding, sample_rate: int) -> None:
        self.audio = AudioStream(encoding, sample_rate, MAX_STREAM_SECONDS)
        self._scorer = FrameScorer(model.aligner)
        self._follower = Follower(model.aligner.phonemes, model.language.transcribe(prompt))
        self._speech: Seconds = 0.0
        self._last_speech: Seconds = 0.0

    @property
    def is_due(self) -> bool:
        return self.audio.holds(_STEP)

    def seems_finished(self) -> bool:
        """Some carriers send nothing in silence, so ask this when frames stop coming."""
        self._hear(self.audio.read(_STEP))
        return self._follower.seconds_finished > 0

    def listen(self) -> Ending | None:
        """Take one step. None while the speaker may go on."""
        self._hear(self.audio.read(_STEP))
        now = self.audio.seconds_read
        if self._follower.seconds_finished >= _AFTER_LAST_WORD:
            return self._unless_lost(Ending.FINISHED)
        is_due = self._speech >= _BEGUN or now >= MAX_SILENCE_SECONDS
        if is_due and now - self._last_speech >= MAX_PAUSE_SECONDS:
            return self._unless_lost(Ending.STOPPED)
        return Ending.TOO_LONG if now >= MAX_STREAM_SECONDS else None

    def end(self, cause: Ending) -> Ending:
        """No more frames will come. A prompt that was finished is judged, whatever the `cause`."""
        self._hear(self.audio.read(_STEP))
        # The network looks ahead, so the last frames are scored only when more follow them.
        self._hear(np.zeros(round(_STEP * SAMPLE_RATE), np.float32))
        ending = Ending.FINISHED if self._follower.seconds_finished else cause
        return ending if ending.advice else self._unless_lost(ending)

    def _hear(self, samples: Samples) -> None:
        scores = self._scorer.add(samples)
        self._follower.add(scores)
        if (speech := int(scores.is_speech.sum()) / FRAME_RATE) >= _SYLLABLE:
            self._speech += speech
            self._last_speech = self.audio.seconds_read

    def _unless_lost(self, ending: Ending) -> Ending:
        loss = self.audio.loss()
        if loss.share > MAX_LOST_SHARE or loss.longest > MAX_DROPOUT_SECONDS:
            return Ending.LOST_AUDIO
        return Ending.SILENCE if ending is Ending.STOPPED and self._speech < _WORD else ending

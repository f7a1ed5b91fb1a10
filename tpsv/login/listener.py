"""Listens to an answer or a take while it is spoken, and says when and how it has ended."""

from collections import deque
from enum import StrEnum

import numpy as np

from tpsv.audio.headerless import Encoding
from tpsv.audio.keypad import Keypad
from tpsv.audio.stream import AudioStream
from tpsv.model.model import Model
from tpsv.scoring.live.follower import Follower
from tpsv.scoring.live.frames import FrameScorer, FrameScores
from tpsv.units import FRAME_RATE, SAMPLE_RATE, Samples, Seconds

MAX_STREAM_SECONDS = 100
MAX_KEPT_SECONDS = 40
MAX_SILENCE_SECONDS = 8
DEFAULT_PAUSE_SECONDS = 10
MAX_PAUSE_AFTER_OTHER_WORDS = 3
# Scattered frames are missed far less than a whole syllable is.
MAX_LOST_SHARE = 0.2
MAX_DROPOUT_SECONDS = 0.15

_STEP: Seconds = 0.2
_AFTER_LAST_WORD: Seconds = 0.5
# A step with less speech than this holds only a click or a breath.
_SYLLABLE: Seconds = 0.06
_VOWEL: Seconds = 0.04
# A cough, or the echo of the prompt's end, is shorter than this and does not begin the answer.
_BEGUN: Seconds = 1.0
_WORD: Seconds = 0.3
# So much is kept of a pause's start and end, where a faint word or a word's weak sounds may lie.
_PAUSE_START: Seconds = 1.2
_PAUSE_END_STEPS = 4
# Most whole answers have this much sure speech for each phoneme, and few halves do.
_PHONEME: Seconds = 0.06
# For each second of speech. Part of the prompt gains more, even with a strong accent or an "um".
_OTHER_WORDS_GAIN = 135.0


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

    It works in fixed steps, so the ending does not depend on the size of the frames. It knows
    nothing of whose voice is claimed, so an ending that is not judged tells an impostor nothing.
    `key` is one whose tone was heard. The recording ends before that tone.
    `closing` is the recording as it will be if nothing more is heard, from a step before the end.
    """

    def __init__(
        self,
        model: Model,
        prompt: str,
        encoding: Encoding,
        sample_rate: int,
        pause_seconds: Seconds | None = None,
    ) -> None:
        self.audio = AudioStream(encoding, sample_rate, MAX_STREAM_SECONDS)
        self.key: str | None = None
        self.closing: bytes | None = None
        self._keypad = Keypad()
        self._scorer = FrameScorer(model.aligner)
        lattice = model.language.lattice(model.language.transcribe(prompt))
        self._follower = Follower(model.aligner.phonemes, lattice)
        self._pause_seconds = pause_seconds or DEFAULT_PAUSE_SECONDS
        self._held: deque[FrameScores] = deque()
        self._speech: Seconds = 0.0
        self._last_sound: Seconds = 0.0

    @property
    def is_due(self) -> bool:
        return self.audio.holds(_STEP)

    @property
    def seconds_left(self) -> Seconds:
        """For how much longer the speaker may be silent."""
        pause = self._pause_seconds
        if self._holds_other_words:
            pause = min(pause, MAX_PAUSE_AFTER_OTHER_WORDS)
        to_begin = MAX_SILENCE_SECONDS if self._speech < _BEGUN else 0
        to_go_on = self._last_sound + pause if self._speech else 0
        return max(to_begin, to_go_on) - self.audio.seconds_read

    def listen(self) -> Ending | None:
        """Take one step. None while the speaker may go on."""
        self._step()
        if self.key:
            return self.end(Ending.KEY_PRESSED)
        if self._follower.seconds_finished >= _AFTER_LAST_WORD:
            return self._unless_lost(Ending.FINISHED)
        if self._follower.seconds_finished >= _AFTER_LAST_WORD - _STEP:
            self.closing = self.audio.wav()
        if self.seconds_left <= 0:
            other_words = self._holds_other_words
            return self._unless_lost(Ending.OTHER_WORDS if other_words else Ending.UNFINISHED)
        audio = self.audio
        is_over = audio.seconds_read >= MAX_STREAM_SECONDS or audio.seconds_kept >= MAX_KEPT_SECONDS
        return Ending.TOO_LONG if is_over else None

    def listen_to_lull(self) -> Ending | None:
        """Some carriers send nothing in silence, so call this when frames stop coming."""
        self._step()
        if self._follower.seconds_finished:
            return Ending.FINISHED
        return Ending.KEY_PRESSED if self.key else None

    def end(self, cause: Ending) -> Ending:
        """No more frames will come. A prompt that was finished is judged, whatever the `cause`."""
        self._step()
        # The network looks ahead, so the last frames are scored only when more follow them.
        self._hear(np.zeros(round(_STEP * SAMPLE_RATE), np.float32))
        if self._follower.seconds_finished or cause is Ending.FINISHED:
            return self._unless_lost(Ending.FINISHED)
        if self.key:
            return Ending.KEY_PRESSED
        return cause if cause.advice else self._unless_lost(cause)

    def recording(self) -> bytes:
        """A file. It is the same whether or not anybody has made use of `closing`."""
        return self.closing or self.audio.wav()

    @property
    def _holds_other_words(self) -> bool:
        """As much has been said as the prompt would take, and little of it fits the prompt."""
        is_enough = self._speech >= _PHONEME * self._follower.phonemes
        return is_enough and self._follower.gain < _OTHER_WORDS_GAIN * self._speech

    def _step(self) -> None:
        if self.key:
            return
        samples = self.audio.read(_STEP)
        if tone := self._keypad.add(samples):
            self.key, self.closing = tone.key, None
            self.audio.cut(tone.seconds)
            samples = samples[: -round(tone.seconds * SAMPLE_RATE)]
        self._hear(samples)

    def _hear(self, samples: Samples) -> None:
        """The middle of a long pause is dropped from the search, the features and the recording.

        Its noises would pass for words, and in time it would be all that the features are
        normalised by.
        """
        scores, held = self._scorer.add(samples), self._held
        held.append(scores)
        if (speech := int(scores.is_speech.sum()) / FRAME_RATE) >= _SYLLABLE:
            self._speech += speech
        if scores.is_loud.sum() / FRAME_RATE >= _VOWEL:
            self._last_sound = self.audio.seconds_read
        pause = self.audio.seconds_read - self._last_sound
        if pause < _PAUSE_START + _STEP / 2 or self._follower.seconds_finished:
            while held:
                self._follower.add(held.popleft())
        elif len(held) > _PAUSE_END_STEPS:
            frames = len(held.popleft().fit)
            later = sum(len(each.fit) for each in held)
            self._scorer.cut(frames, later)
            self.audio.cut(frames / FRAME_RATE, later / FRAME_RATE)
        is_quiet = not (scores.is_loud_ahead or (scores.is_speech | scores.is_loud).any())
        if not (is_quiet and self._follower.seconds_finished):
            self.closing = None

    def _unless_lost(self, ending: Ending) -> Ending:
        loss = self.audio.loss()
        if loss.share > MAX_LOST_SHARE or loss.longest > MAX_DROPOUT_SECONDS:
            return Ending.LOST_AUDIO
        return Ending.SILENCE if ending is not Ending.FINISHED and self._speech < _WORD else ending

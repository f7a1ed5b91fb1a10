"""Labels each frame of transcribed speech with its phoneme state."""

from dataclasses import dataclass, replace

import numpy as np

from tpsv.audio.spectrogram import Spectrogram, analyse
from tpsv.corpus.textgrids import Segment
from tpsv.hmm.alignment import Aligner, Alignment, StateScores
from tpsv.hmm.sentence import SentenceHmm, sentence_hmm
from tpsv.text.transcript import Transcript
from tpsv.units import Ints, Samples

# The right words misfit far less than they do the recording played backwards; other words, as much.
_MOST_MISFIT = 0.75
_PHONEMES_TO_TELL = 10


@dataclass(frozen=True, eq=False)
class Labelled:
    spectrogram: Spectrogram
    transcript: Transcript
    sentence: SentenceHmm
    state_scores: StateScores
    alignment: Alignment

    def carry_to(self, copy: Spectrogram, speed: int) -> Ints:
        """The classes of a copy of the same speech, played at `speed` per cent."""
        frames = (copy.first_frame + np.arange(len(copy.power))) * speed / 100
        places = np.rint(frames).astype(int) - self.spectrogram.first_frame
        return np.asarray(self.alignment.classes.take(places, mode="clip"))

    def words(self) -> list[Segment]:
        spans = (self.alignment.frames_of(number) for number in range(len(self.transcript)))
        return [
            Segment(token.text, *self.spectrogram.times_of(span))
            for token, span in zip(self.transcript, spans, strict=True)
        ]

    def matches_text(self) -> bool:
        """Needs no calibration, and makes its own allowance for an accent or noise."""
        if len(self.alignment.spoken_phonemes) < _PHONEMES_TO_TELL:
            return True
        heard = self.state_scores
        backwards = replace(
            heard, gaussian_fit=heard.gaussian_fit[:, ::-1], network_fit=heard.network_fit[:, ::-1]
        )
        rival = backwards.align(self.sentence) or self.alignment
        return bool(self.alignment.fit.mean() > _MOST_MISFIT * rival.fit.mean())


def label(aligner: Aligner, samples: Samples, transcript: Transcript) -> Labelled | None:
    """None if the recording cannot hold the words."""
    spectrogram = analyse(samples)
    if spectrogram is None:
        return None
    sentence = sentence_hmm(aligner.phonemes, transcript)
    state_scores = aligner.score(spectrogram, [sentence])
    alignment = state_scores.align(sentence)
    return (
        Labelled(spectrogram, transcript, sentence, state_scores, alignment) if alignment else None
    )

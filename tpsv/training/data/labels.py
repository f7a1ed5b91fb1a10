"""Labels each frame of transcribed speech with its phoneme state."""

from tpsv.audio.spectrogram import analyse
from tpsv.hmm.alignment import Aligner
from tpsv.hmm.sentence import PAUSE, sentence_hmm
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.text.transcript import Transcript
from tpsv.units import Samples


def label(aligner: Aligner, samples: Samples, transcript: Transcript) -> AlignedUtterance | None:
    """Align without trimming, unlike `analyse_utterance`. None if the words do not fit in."""
    spectrogram = analyse(samples)
    if spectrogram is None:
        return None
    hmm = sentence_hmm(aligner.phonemes, transcript)
    scores = aligner.score(spectrogram, [hmm])
    alignment = scores.align(hmm)
    if alignment is None:
        return None
    voice_frames = spectrogram.active & (alignment.tokens != PAUSE)
    analysis = aligner, samples, spectrogram, scores
    return AlignedUtterance(*analysis, transcript, hmm, alignment, voice_frames)

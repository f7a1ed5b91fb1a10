"""The demo's voices on a channel, aligned and enrolled in the wide band."""

from tpsv.audio.spectrogram import Band
from tpsv.cohort.matched import MatchedVoices
from tpsv.engine.voice import enrol_voice
from tpsv.scoring.utterance import analyse_utterance


def aligned(model, voices, name, channel=lambda samples: samples):
    transcript = model.language.transcribe(voices.text(name))
    # Tones are left in, as any interference is that analysis does not notice.
    samples = channel(voices.samples(name))
    return next(analyse_utterance(model.aligner, samples, [transcript], is_restored=True))


def enrolled(model, takes):
    return enrol_voice(model, Band.WIDE, takes, MatchedVoices(takes))

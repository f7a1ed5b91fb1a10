"""Notices that a headset or a line lost some of the sound, and sent silence or repeats instead."""

import numpy as np

from tpsv.audio.features import BIN_HERTZ, HOP
from tpsv.audio.spectrogram import Spectrogram
from tpsv.units import FRAME_RATE, Decibels, Floats, Ints, Mask, Samples

# Levels are from that of the loudest fifth of a second.
_LOUD_FRAMES = 20
_LOUD: Decibels = -18.0
_QUIET: Decibels = -25.0
_DEAD: Decibels = -52.0
# No voice in a room falls so far in 20 ms. A noise gate does, but only once the sound is quiet.
_CUT: Decibels = 30.0
_CLICK_FRAMES = 3
# In frames. Less than this seldom spoils a word.
_LEAST_LOST = 25
# Behind a fast noise gate, the closure of a stop is as sudden a silence, for up to so long.
_CLOSURE_FRAMES, _MOST_STOPS_A_SECOND = 15, 5
# A hole lies so far below the recording's other pauses.
_BELOW_PAUSES: Decibels = 10.0
_PAUSE_FRAMES = 10

# In frames. Every usual length of a packet goes into one of them.
_REPEAT_LAGS = np.r_[2:9, 16]
_REPEAT_BINS = np.arange(*np.searchsorted(BIN_HERTZ, (300, 3400)))[::3]
_REPEAT_STEP = 4
# The fine detail of a spectrum changes by 8 dB in noise, and by 4 in the steadiest vowel.
_SAME_DETAIL: Decibels = 2.0


def has_dropout(samples: Samples, spectrogram: Spectrogram, is_speech: Mask) -> bool:
    """is_speech: (frames,), of the spectrogram"""
    frames = samples[: len(samples) // HOP * HOP].reshape(-1, HOP)
    powers = frames.var(axis=1).astype(float)
    levels = 10 * np.log10(powers / (np.sort(powers)[-_LOUD_FRAMES] + 1e-60) + 1e-12)
    return (
        _cut_frames(levels, np.pad(is_speech, (spectrogram.first_frame, len(levels))))
        >= _LEAST_LOST
        or _has_lone_hole(levels)
        or _repeated_frames(spectrogram) >= _LEAST_LOST
    )


def begins_loudly(spectrogram: Spectrogram) -> bool:
    """Its start may be lost. But a recording that was only trimmed tightly begins so too."""
    return spectrogram.first_frame == 0 and bool((spectrogram.levels[:_CLICK_FRAMES] > _LOUD).all())


def _cut_frames(levels: Floats, is_speech: Mask) -> int:
    """Those from each sudden end of loud speech until it comes back, if it does."""
    is_cut = np.zeros(len(levels), bool)
    lasts = np.convolve(levels > _LOUD, np.ones(_CLICK_FRAMES))[: len(levels) - 2] == _CLICK_FRAMES
    for last in np.flatnonzero(lasts & (levels[:-2] - levels[2:] > _CUT)):
        # A beep or a knock can end suddenly too.
        if not is_speech[: last + 1][-_PAUSE_FRAMES:].any():
            continue
        is_back = levels[last + 2 :] > levels[last] - _CUT
        is_cut[last + 1 : last + 2 + is_back.argmax()] |= is_back.any()
    lengths = np.diff(_runs(is_cut))[:, 0]
    are_too_many = len(lengths) > _MOST_STOPS_A_SECOND * np.sum(levels > _LOUD) / FRAME_RATE
    return int(lengths[are_too_many | (lengths > _CLOSURE_FRAMES)].sum())


def _has_lone_hole(levels: Floats) -> bool:
    """A noise gate would have silenced the other pauses too, if they were longer than it waits."""
    dead = _runs(levels < _DEAD)
    holes = dead[(np.diff(dead)[:, 0] >= _LEAST_LOST) & (dead[:, 1] < len(levels))]
    for start, stop in holes:
        is_live = levels > np.median(levels[start:stop]) + _BELOW_PAUSES
        if np.sum(~np.delete(is_live, np.s_[start:stop])) >= _PAUSE_FRAMES:
            continue
        pauses = _runs(is_live & (levels < _QUIET))
        lengths, is_before = np.diff(pauses)[:, 0], (pauses[:, 0] < start) & (pauses[:, 1] >= start)
        # Silence before the first word is only padding.
        is_inside = levels[: stop + _CLICK_FRAMES].max() > _QUIET and levels[stop:].max() > _LOUD
        if is_inside and lengths.max(initial=0) > lengths[is_before].sum() + _PAUSE_FRAMES:
            return True
    return False


def _repeated_frames(spectrogram: Spectrogram) -> int:
    """Those with the very spectrum of a later one, at whatever level."""
    detail = 10 * np.log10(spectrogram.power[:, _REPEAT_BINS] + 1e-20)
    frames = np.arange(0, len(detail) - _REPEAT_LAGS[-1], _REPEAT_STEP)
    frames = frames[spectrogram.levels[frames] > _DEAD]
    changes = (detail[frames + _REPEAT_LAGS[:, None]] - detail[frames]).std(axis=2)
    return _REPEAT_STEP * int(np.sum(changes.min(axis=0) < _SAME_DETAIL))


def _runs(mask: Mask) -> Ints:
    """(runs, 2): the start and the stop of each."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)

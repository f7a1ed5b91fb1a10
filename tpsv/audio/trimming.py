"""Cuts off a knock, a door or a fan long before or after the speech.

`analyse` knows only levels, so it keeps whatever is loud and lasts, and that would count as voice.
"""

from dataclasses import replace

from tpsv.audio.features import HOP
from tpsv.audio.spectrogram import Spectrogram, analyse
from tpsv.units import Mask, Samples

# A breath before speaking comes nearer than this, and stays.
_FAR_FRAMES = 130
_KEPT_FRAMES = 30


def without_far_sounds(
    samples: Samples, spectrogram: Spectrogram, wanted: Mask
) -> Spectrogram | None:
    """None if there is nothing to cut.

    wanted: (frames,), those of `spectrogram` that are speech
    """
    margins = int(wanted.argmax()), int(wanted[::-1].argmax())
    before, after = (each - _KEPT_FRAMES if each > _FAR_FRAMES else 0 for each in margins)
    if not before and not after:
        return None
    first, last = spectrogram.first_frame + before, spectrogram.first_frame + len(wanted) - after
    shorter = analyse(samples[first * HOP : last * HOP])
    return shorter and replace(shorter, first_frame=first + shorter.first_frame)

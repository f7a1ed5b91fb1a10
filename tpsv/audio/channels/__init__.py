"""Simulated microphones, rooms, lines, codecs and noises: one file for each family of channels.

They import `scipy` by that name, which loads its large parts only when a channel is used.
"""

from tpsv.audio.channels.codecs import opus
from tpsv.audio.channels.filters import equalise, shape_spectrum
from tpsv.audio.channels.lines import HANDSET, telephone
from tpsv.audio.channels.noises import add_noise
from tpsv.audio.channels.resampling import change_speed
from tpsv.audio.channels.rooms import reverberate

__all__ = [
    "HANDSET",
    "add_noise",
    "change_speed",
    "equalise",
    "opus",
    "reverberate",
    "shape_spectrum",
    "telephone",
]

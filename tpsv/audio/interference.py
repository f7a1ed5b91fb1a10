"""Takes out steady interference: a whine, a few tones, or hum and buzz with all their harmonics.

A notch filter would cut the voice too, and ring into the pauses. So each line's amplitude and phase
are followed, mostly where the speech is weak, and that sinusoid is subtracted.
"""

from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tpsv.audio.features import PRE_EMPHASIS
from tpsv.units import SAMPLE_RATE, Floats, Hertz, Mask, Samples

Phasors: TypeAlias = NDArray[np.complexfloating[Any, Any]]

# In short spectra, a line that drifts keeps its place. Long ones part the harmonics of a hum.
_SIZES = (128, 1024, 2048)
# It parts what a buzz has between its harmonics, and is too slow to try on every recording.
_LAST_SIZE = 4096
# The shortest that always holds a pulse of a mains buzz. It clears most recordings at once.
_QUICK_SIZE = 512
_SPECTRA = 24
_HOPS_IN_A_SPECTRUM = 8
# A line stands this far above the bins on both sides of the window's main lobe.
_PROMINENCE, _LOBE_BINS = 16.0, 3
_MOST_LINES = 256
# A share of the sound's loudness. Fainter lines move no score, and many microphones have them.
_HARMFUL, _LEFT_OVER = 1e-3, 1e-4
_BASS: Hertz = 150.0
_QUIET_PERCENT = 5
_PAUSE_SAMPLES = 1024
# Deviations of running means, in samples: of a steady line, of a drifting one's frequency, and of
# the speech's level.
_STEADY_SAMPLES, _FREQUENCY_SAMPLES, _LEVEL_SAMPLES = 5000, 1500, 64
# The same for a drifting line as its track is refined, in units of the hop's square root.
_TRACKING = (2, 10, 30, 60)
# A line sounds alone while its amplitude is within this share of that in the pauses.
_ALONE = 0.2
_LEAST_DRIFT = 1e-3
# No more than this times that amplitude is subtracted, so an error is always masked by the speech.
_HEADROOM = 1.4
_SILENT = 1e-9
_TINY = 1e-12


def without_interference(samples: Samples) -> Samples:
    """The very same array, unless it holds lines that are strong enough to do harm."""
    steady, varying = _steady_spectrum(samples, _QUICK_SIZE)
    if not steady.sum() > _HARMFUL * varying:
        return samples
    rest = samples
    for size in (*_SIZES, _LAST_SIZE):
        if size == _LAST_SIZE and rest is samples:
            break
        steady, varying = _steady_spectrum(rest, size)
        least = varying * (_HARMFUL if rest is samples else _LEFT_OVER)
        if len(lines := _lines(rest, steady, least)):
            rest = _without_lines(rest, lines, size // _HOPS_IN_A_SPECTRUM)
    # A tone or a held note with nothing else interferes with nothing.
    return samples if rest is samples or rest.var() < _HARMFUL * samples.var() else rest


def _steady_spectrum(samples: Samples, size: int) -> tuple[Floats, float]:
    """(bins,): the loudness that is nearly always there. Also the total of all the rest."""
    none = np.zeros(size // 2 + 1), 0.0
    if len(samples) < _SPECTRA * size // 4:
        return none
    starts = np.arange(_SPECTRA) * (len(samples) - size) // (_SPECTRA - 1)
    chosen = np.stack([samples[start : start + size] for start in starts])
    spectra = np.fft.rfft(chosen * _hann(size), norm="ortho")
    power = (spectra.real**2 + spectra.imag**2) * _harm(size)
    totals = power.sum(axis=1)
    power = power[totals > _SILENT * totals.max()]
    if len(power) < _SPECTRA // 4:
        return none
    steady = np.sort(power.T)[:, len(power) // 6]
    return steady, max(float(power.sum() / len(power) - steady.sum()), 0)


def _lines(samples: Samples, steady: Floats, least: float) -> Floats:
    """In radians a sample. None at all, unless they have that much loudness together."""
    none, size = np.zeros(0), 2 * (len(steady) - 1)
    around = sliding_window_view(np.pad(steady, _LOBE_BINS), len(steady))
    is_line = (steady == around.max(axis=0)) & (steady > _PROMINENCE * around[[0, -1]].max(axis=0))
    bins = _LOBE_BINS + np.flatnonzero(is_line[_LOBE_BINS:-1])
    bins = bins[np.argsort(-steady[bins])[:_MOST_LINES]]
    strengths = around[:, bins].sum(axis=0)
    if not strengths.sum() > least:
        return none
    lines = 2 * np.pi * (bins + _vertex(np.log(around[:, bins] + _TINY**2))) / size
    # The harmonics of a monotone voice keep their places too, but stop when the voice does.
    amplitudes = _amplitudes(samples, lines, size // _HOPS_IN_A_SPECTRUM)
    in_pauses = (amplitudes / 2) ** 2 * np.sum(_hann(size) ** 2) * _harm(size)[bins]
    is_kept = in_pauses > strengths / 4
    return lines[is_kept] if strengths[is_kept].sum() > least else none


def _vertex(around: Floats) -> Floats:
    """Of the parabola through each peak and its two neighbours, in bins from the peak."""
    left, peak, right = around[_LOBE_BINS - 1 : _LOBE_BINS + 2]
    return np.asarray((right - left) / (4 * peak - 2 * left - 2 * right + _TINY))


def _amplitudes(samples: Samples, lines: Floats, hop: int) -> Floats:
    """Each line's, in the pauses."""
    frames = _frames(samples, hop)[_is_whole(samples, hop)]
    if len(frames) < _SPECTRA:
        return np.zeros(len(lines))
    levels = np.convolve(frames.var(axis=1), np.ones(_PAUSE_SAMPLES // hop), "same")[: len(frames)]
    pauses = frames[levels <= np.percentile(levels, _QUIET_PERCENT)]
    heard = np.abs(pauses @ _carriers(lines, hop)) / (hop / 2)
    return np.asarray(np.sqrt(np.mean(heard**2, axis=0)))


def _without_lines(samples: Samples, lines: Floats, hop: int) -> Samples:
    """By iteratively reweighted least squares: a frame counts less, the more else it holds."""
    is_whole = _is_whole(samples, hop)
    is_live = ~np.repeat(_is_silent(samples, hop), hop)[: len(samples)]
    # Each line is counted in units of its own amplitude.
    amplitudes, carriers = _amplitudes(samples, lines, hop), _carriers(lines, hop)

    def without(found: Phasors) -> tuple[Samples, Phasors]:
        """The samples less those sinusoids, and what is left of each line in them."""
        halves = (found.astype(np.complex64) * amplitudes @ carriers.conj().T).real
        rest = samples - is_live * (halves[:-1, hop:] + halves[1:, :hop]).ravel()[: len(samples)]
        return rest, _frames(rest, hop) @ carriers / (amplitudes * hop / 2)

    missed: Phasors = _frames(samples, hop) @ carriers / (amplitudes * hop / 2)
    heard = missed
    turns = _turns(_weights(missed, is_whole, hop) * heard, lines * hop)
    for _ in range(2):
        found = _followed(heard, turns, _weights(missed, is_whole, hop), _STEADY_SAMPLES / hop)
        rest, missed = without(found)
        heard = found + missed
    if not (own := _drifts(heard[is_whole], missed[is_whole], hop)).any():
        return rest
    # The phase of a line that drifts is not known yet, so only its amplitude shows the speech.
    heard, turns = heard[:, own], turns[:, own]
    weights = _weights(np.abs(heard) - 1, is_whole, hop)
    for deviation in np.divide(_TRACKING, np.sqrt(hop)):
        slow = _followed(heard, turns, weights, deviation) / turns
        steps = _smoothed((weights * slow)[1:] * slow[:-1].conj(), _FREQUENCY_SAMPLES / hop)
        turns[1:] *= np.exp(1j * np.cumsum(np.angle(steps), axis=0))
    for _ in range(2):
        found[:, own] = _followed(heard, turns, weights, deviation)
        rest, missed = without(found)
        heard = (found + missed)[:, own]
    return rest


def _weights(errors: NDArray[Any], is_whole: Mask, hop: int) -> Floats:
    power = _evened(np.abs(errors) ** 2, 1 + _LEVEL_SAMPLES / hop)
    return np.asarray(is_whole[:, None] / (power + np.percentile(power[is_whole], 20, 0) + 1e-4))


def _followed(heard: Phasors, turns: Phasors, weights: Floats, deviation: float) -> Phasors:
    """The weighted running mean of each line, against its expected phase."""
    mean = _smoothed(weights * heard / turns, deviation) / (_evened(weights, deviation) + _TINY)
    return np.asarray(turns * mean / np.maximum(np.abs(mean) / _HEADROOM, 1))


def _drifts(heard: Phasors, missed: Phasors, hop: int) -> Mask:
    """Where a line sounds alone, noise moves its amplitude as much as its phase. Drift does not."""
    wavering = _evened((np.abs(heard) - 1) ** 2, _PAUSE_SAMPLES / 4 / hop)
    is_alone, is_missed = wavering < _ALONE**2, np.abs(missed) ** 2 > 4 * wavering + _LEAST_DRIFT
    return np.asarray(3 * (is_alone & is_missed).sum(axis=0) > is_alone.sum(axis=0))


def _evened(powers: Floats, deviation: float) -> Floats:
    return np.abs(_smoothed(powers, deviation))


def _turns(phasors: Phasors, steps: Floats) -> Phasors:
    """(frames, lines): each line's phase at its exact frequency, which is near `steps` a frame."""
    frames, size = np.arange(len(phasors))[:, None], 8 << len(phasors).bit_length()
    offsets = 2 * np.pi * np.fft.fftfreq(size)
    is_near = np.abs(offsets) <= np.pi / _HOPS_IN_A_SPECTRUM
    spectra = (
        np.abs(np.fft.fft(own, size)[is_near]) for own in (phasors / np.exp(1j * frames * steps)).T
    )
    best = offsets[is_near][[spectrum.argmax() for spectrum in spectra]]
    return np.asarray(np.exp(1j * frames * (steps + best)))


def _smoothed(values: NDArray[Any], deviation: float) -> Phasors:
    """Along the frames, by a Gaussian."""
    size = -(-(len(values) + int(6 * deviation)) // 128) * 128
    response = np.exp(-2 * (np.pi * deviation * np.fft.fftfreq(size)) ** 2)
    spectra = np.fft.fft(values.T.astype(complex), size)
    return np.asarray(np.fft.ifft(spectra * response).T[: len(values)])


def _frames(samples: Samples, hop: int) -> Floats:
    """(frames, 2 * hop), so that each sample is in two."""
    return sliding_window_view(np.pad(samples, (hop, hop + -len(samples) % hop)), 2 * hop)[
        ::hop
    ].copy()


def _carriers(lines: Floats, hop: int) -> Phasors:
    """(2 * hop, lines), windowed. The windows of overlapping frames add up to one."""
    waves = np.exp(-1j * np.outer(np.arange(-hop, hop), lines))
    return np.asarray(waves * _hann(2 * hop)[:, None], np.complex64)


def _is_silent(samples: Samples, hop: int) -> Mask:
    """For each hop. Digital silence has no interference, and must be given none."""
    return np.asarray(np.ptp(np.pad(samples, (0, -len(samples) % hop)).reshape(-1, hop), 1) == 0)


def _is_whole(samples: Samples, hop: int) -> Mask:
    """The frames that reach neither digital silence nor an end."""
    silent = np.pad(_is_silent(samples, hop), 2, constant_values=True)
    return np.asarray(~sliding_window_view(silent, 4).any(axis=1))


@cache
def _hann(size: int) -> Floats:
    return np.hanning(size + 1)[:-1].astype(np.float32)


@cache
def _harm(size: int) -> Floats:
    """Half of the pre-emphasis, since speech is weak at the top. The lowest bass counts little."""
    hertz = np.fft.rfftfreq(size, 1 / SAMPLE_RATE)
    emphasis = np.abs(1 - PRE_EMPHASIS * np.exp(2j * np.pi * hertz / SAMPLE_RATE))
    return np.asarray(emphasis * np.minimum(hertz / _BASS, 1) ** 2, np.float32)

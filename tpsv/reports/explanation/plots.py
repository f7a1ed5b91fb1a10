"""The spectrogram with its evidence, and the answer among its references."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tpsv.audio.features import BIN_HERTZ
from tpsv.audio.spectrogram import Spectrogram
from tpsv.hmm.alignment import FILLER_FIT
from tpsv.operations.explanation import Explanation, Likeness, Stretch
from tpsv.reports.plots import BLUE, GREEN, GREY, INK, RED, Plot, draw, draw_figure

_RANGE_DB = 65
_INCHES_A_SECOND = 2.2
_BEYOND_SECONDS = 1.5


def timeline(found: Explanation, spectrogram: Spectrogram) -> Plot:
    start, end = spectrogram.times_of(slice(0, len(spectrogram.power)))
    # Speech that was set aside may lie beyond the sound that was judged.
    edges = [start, end, *(time for each in found.other_speech for time in each)]
    shown = max(min(edges), start - _BEYOND_SECONDS), min(max(edges), end + _BEYOND_SECONDS)

    def paint(figure: Figure) -> None:
        sound, voice, text = figure.subplots(3, sharex=True, height_ratios=(2, 1, 1))
        levels = 10 * np.log10(spectrogram.power.T + 1e-12)
        top, extent = float(np.percentile(levels, 99.9)), (start, end, 0, BIN_HERTZ[-1] / 1000)
        sound.imshow(
            levels,
            "gray_r",
            aspect="auto",
            origin="lower",
            extent=extent,
            vmin=top - _RANGE_DB,
            vmax=top,
        )
        sound.set(ylabel="kHz")
        sound.grid(False)
        _label_words(sound, found.words)
        for times in found.other_speech:
            sound.axvspan(*times, facecolor="none", edgecolor=RED, hatch="//", linewidth=0.6)
        _bars(voice, found, lambda each: each.voice, 0.0, GREEN)
        _bars(text, found, lambda each: each.fit, FILLER_FIT, BLUE)
        voice.set(ylabel="voice")
        text.set(ylabel="words", xlabel="seconds", xlim=shown)
        for number, each in enumerate(found.phonemes):
            middle, place = (each.start + each.end) / 2, voice.get_xaxis_transform()
            height = -0.04 - 0.11 * (number % 2)
            voice.text(middle, height, each.label, transform=place, size=6, ha="center", va="top")

    width = max(9.5, _INCHES_A_SECOND * (shown[1] - shown[0]))
    return draw_figure("The answer, aligned with its prompt", paint, (width, 5.0))


def among_references(likeness: Likeness, speaker: str) -> Plot:
    def paint(axes: Axes) -> None:
        others = sorted(likeness.references)
        spread = [1 + 0.13 * (place % 3 - 1) for place in range(len(others))]
        axes.plot(others, spread, "o", color=GREY, markersize=5)
        axes.plot(likeness.claimed, 0, "D", color=BLUE, markersize=7)
        axes.axvline(likeness.level, color=RED, linewidth=1.2, linestyle="--")
        axes.set_yticks([0, 1], [speaker[:20], f"{len(others)} references"])
        axes.set(xlabel="cosine with the answer", ylim=(1.6, -0.6))
        axes.margins(x=0.1)
        axes.grid(False, axis="y")

    return draw(f"By the {likeness.measure}", paint, (4.0, 1.6))


def _label_words(axes: Axes, words: Sequence[Stretch]) -> None:
    place = axes.get_xaxis_transform()
    for number, word in enumerate(words):
        for edge in word.start, word.end:
            axes.axvline(edge, color=BLUE, linewidth=0.6)
        # A short word's label would run into its neighbours', so it goes on a second line.
        is_cramped = len(word.label) > 13 * _INCHES_A_SECOND * (word.end - word.start)
        height = 1.02 + 0.09 * (is_cramped and number % 2)
        axes.text((word.start + word.end) / 2, height, word.label, transform=place, ha="center")


def _bars(
    axes: Axes,
    found: Explanation,
    value_of: Callable[[Stretch], float | None],
    poor: float,
    colour: str,
) -> None:
    """A bar for each phoneme, and a line for each word."""
    for each in found.phonemes:
        if (value := value_of(each)) is not None:
            fill, width = RED if value < poor else colour, each.end - each.start
            axes.bar(each.start, value, width, align="edge", color=fill, edgecolor="white", lw=0.4)
    for each in found.words:
        if (value := value_of(each)) is not None:
            axes.hlines(value, each.start, each.end, color=INK, linewidth=1.3)
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.grid(False, axis="x")
    axes.tick_params(axis="x", length=0)

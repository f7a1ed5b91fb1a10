"""Lost sound is noticed, and silence that lost nothing is not."""

import numpy as np
import pytest

from tests.audio.faults import RATE, in_a_room, with_middle
from tpsv.audio.degrade import degradation
from tpsv.scoring.utterance import analyse_utterance

PACKET = 320


def gated(samples):
    powers = np.pad(samples, (0, -len(samples) % PACKET)).reshape(-1, PACKET).var(axis=1)
    is_open = np.convolve(powers > powers.max() / 1000, np.ones(4))[: len(powers)] > 0
    return samples * np.repeat(is_open, PACKET)[: len(samples)]


def from_loudest(samples):
    return np.abs(samples[: 2 * RATE]).argmax()


LOSSES = {
    "silence": lambda x: with_middle(x, lambda _, lost: 0 * lost),
    "a fall of 60 dB": lambda x: with_middle(x, lambda _, lost: lost / 1000),
    "a fade": lambda x: with_middle(x, lambda _, lost: lost * np.linspace(-1, 1, RATE) ** 40),
    "a packet repeated": lambda x: with_middle(x, lambda old, _: np.resize(old[-PACKET:], RATE)),
    "every third packet": lambda x: x * (np.arange(len(x)) // (2 * PACKET) % 3 > 0),
    "a silent start": lambda x: x * (np.arange(len(x)) >= from_loudest(x)),
    "no start": lambda x: x[RATE + from_loudest(x[RATE:]) :],
}
HARMLESS = {
    "nothing": lambda x: x,
    "a noise gate": gated,
    "a gate with a long pause": lambda x: gated(np.r_[x, x]),
    "an abrupt end": lambda x: x * (np.arange(len(x)) < 2 * RATE + from_loudest(x[2 * RATE :])),
    "a tight trim": lambda x: x[np.argmax(np.abs(x) > np.abs(x).max() / 4) :],
    "padding": lambda x: np.pad(x, RATE),
    "a beep first": degradation("beep").test,
}


@pytest.mark.parametrize("name", LOSSES | HARMLESS)
def test_only_a_loss_is_a_dropout(model, voices, name):
    heard = (LOSSES | HARMLESS)[name](in_a_room(voices.samples("john-prompt-1")))
    transcript = model.language.transcribe(voices.text("john-prompt-1"))
    [found] = analyse_utterance(model.aligner, heard, [transcript])
    assert found.has_dropout == (name in LOSSES)

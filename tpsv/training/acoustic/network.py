"""Trains the phoneme network on the Gaussians' alignments, of speech in many channels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain, pairwise

import numpy as np

from tpsv.audio.channels import change_speed
from tpsv.audio.spectrogram import analyse
from tpsv.hmm.alignment import Aligner
from tpsv.hmm.network import NetworkInput, PhonemeNetwork
from tpsv.hmm.phonemes import PhonemeModels
from tpsv.parallel import map_batched
from tpsv.text.language import Language
from tpsv.training.acoustic.descent import fit_layers
from tpsv.training.data.augment import random_line, random_room
from tpsv.training.data.labels import label
from tpsv.training.data.survey import UsableUtterance
from tpsv.training.run import TrainingRun
from tpsv.training.sizes import ModelSizes, adaptation_steps
from tpsv.units import FRAME_RATE, Floats, Ints

MAX_NETWORK_HOURS = 36
"""The most speech, with its copies, to train on: all its frames are in memory at once."""
_ADAPTATION_COPIES = 3
_SPEEDS = (85, 90, 95, 100, 105, 110, 115, 125)


@dataclass(frozen=True)
class NetworkExample:
    """A transcribed recording, and in how many versions the network is trained on it."""

    recorded: UsableUtterance
    copies: int


def train_network(
    run: TrainingRun,
    phonemes: PhonemeModels,
    examples: Sequence[NetworkExample],
    shape: NetworkInput,
    sizes: ModelSizes,
) -> PhonemeNetwork:
    random, progress = np.random.default_rng(run.seed), run.progress
    work = partial(_labelled_copies, Aligner(phonemes, None), run.language, shape, run.seed)
    parts = map_batched(work, _some(examples, random), "Labelling frames", progress, size=8)
    inputs, classes = _gathered(chain.from_iterable(parts), shape.filters.bands)
    counts = np.bincount(classes, minlength=phonemes.plain_states.size) + len(classes) * 1e-5
    layers = tuple(
        (random.standard_normal((before + 1, after)) / np.sqrt(before)).astype(np.float32)
        for before, after in pairwise(
            (len(shape.context) * shape.filters.bands, *sizes.hidden, len(counts))
        )
    )
    for step in fit_layers(layers, inputs, classes, np.array(shape.context), sizes.steps, random):
        progress("Training the phoneme network", step, sizes.steps)
    log_priors = np.log(counts / counts.sum()).astype(np.float32)
    return PhonemeNetwork(shape, layers, log_priors)


def adapt_network(
    run: TrainingRun, aligner: Aligner, speech: Sequence[UsableUtterance]
) -> PhonemeNetwork:
    """Trains a copy of the aligner's network a little further, on its own alignments."""
    start, stated = aligner.network, run.request.recipe.sizes
    assert start is not None
    random, progress = np.random.default_rng(run.seed), run.progress
    examples = [NetworkExample(each, stated.copies or _ADAPTATION_COPIES) for each in speech]
    work = partial(_labelled_copies, aligner, run.language, start.inputs, run.seed)
    parts = map_batched(work, _some(examples, random), "Labelling frames", progress, size=8)
    inputs, classes = _gathered(chain.from_iterable(parts), start.inputs.filters.bands)
    layers = tuple(layer.astype(np.float32) for layer in start.layers)
    steps = adaptation_steps(stated, speech)
    for step in fit_layers(layers, inputs, classes, np.array(start.inputs.context), steps, random):
        progress("Adapting the phoneme network", step, steps)
    shares = np.bincount(classes, minlength=len(start.log_priors)) / len(classes)
    log_priors = np.log((shares + np.exp(start.log_priors)) / 2).astype(np.float32)
    return PhonemeNetwork(start.inputs, layers, log_priors)


def _some(
    examples: Sequence[NetworkExample], random: np.random.Generator
) -> list[tuple[int, NetworkExample]]:
    """A random sample of up to `MAX_NETWORK_HOURS`, each example with its index as a seed."""
    mixed = [(place, examples[place]) for place in random.permutation(len(examples)).tolist()]
    seconds = accumulate(each.copies * each.recorded.seconds for _, each in mixed)
    return mixed[: sum(total <= 3600 * MAX_NETWORK_HOURS for total in seconds)]


def _gathered(examples: Iterable[tuple[Floats, Ints]], bands: int) -> tuple[Floats, Ints]:
    """Fills one large array, since joining a list would need twice the memory."""
    room = MAX_NETWORK_HOURS * 3600 * FRAME_RATE * 100 // min(_SPEEDS)
    inputs, classes, end = np.empty((room, bands), np.float16), np.empty(room, np.int16), 0
    for own_inputs, own_classes in examples:
        start, end = end, end + len(own_classes)
        inputs[start:end], classes[start:end] = own_inputs, own_classes
    return inputs[:end], classes[:end]


def _labelled_copies(
    aligner: Aligner,
    language: Language,
    shape: NetworkInput,
    seed: int,
    job: tuple[int, NetworkExample],
) -> list[tuple[Floats, Ints]]:
    """The inputs and classes of each copy. The classes come from the clean recording."""
    number, example = job
    utterance = example.recorded.utterance
    clean = utterance.load()
    aligned = label(aligner, clean, language.transcribe_loosely(utterance.text or ""))
    if aligned is None:
        return []
    random, copies = np.random.default_rng([seed, number]), []
    for copy in range(example.copies):
        speed, samples = 100, clean
        if copy:
            speed = int(random.choice(_SPEEDS))
            noisy = random.random() < 0.35
            samples = random_room(change_speed(clean, speed), random, noisy=noisy)
            if random.random() < 0.3:
                samples = random_line(samples, random)
        if spectrogram := analyse(samples):
            frames = (spectrogram.first_frame + np.arange(len(spectrogram.power))) * speed / 100
            in_clean = np.rint(frames).astype(int) - aligned.spectrogram.first_frame
            classes = aligned.alignment.classes.take(in_clean, mode="clip").astype(np.int16)
            is_known = aligned.alignment.is_known.take(in_clean, mode="clip")
            inputs = shape.features(spectrogram).astype(np.float16)
            copies.append((inputs[is_known], classes[is_known]))
    return copies

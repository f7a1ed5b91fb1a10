"""Trains the phoneme network on alignments, of speech in many voices and channels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate

import numpy as np

from tpsv.audio.channels.drawing import RealSounds, sound_files
from tpsv.audio.channels.noises import read_noise
from tpsv.audio.features import FilterBank, power_spectra
from tpsv.hmm.alignment import Aligner
from tpsv.hmm.network import NetworkInput, PhonemeNetwork, dilations
from tpsv.parallel import map_batched
from tpsv.text.language import Language
from tpsv.training.acoustic.batches import Batches, Labelled
from tpsv.training.acoustic.descent import fit_layers, new_layers
from tpsv.training.data.labels import label
from tpsv.training.data.survey import UsableUtterance
from tpsv.training.run import TrainingRun
from tpsv.training.sizes import ModelSizes, adaptation_steps
from tpsv.training.tdnn.speech import warping
from tpsv.units import Floats, Ints

MAX_NETWORK_HOURS = 90
"""The most speech, with its copies, to train on: all its frames are in memory at once."""
_ADAPTATION_COPIES, _ADAPTATION_PACE = 3, 0.1
# In per cent. Each moves pitch and formants as another vocal tract would.
_WARPS = range(85, 121)


@dataclass(frozen=True)
class NetworkExample:
    """A transcribed recording, and in how many voices the network is trained on it.

    language: None for the model's own
    """

    recorded: UsableUtterance
    copies: int
    language: Language | None = None


def train_network(
    run: TrainingRun,
    aligner: Aligner,
    examples: Sequence[NetworkExample],
    shape: NetworkInput,
    sizes: ModelSizes,
) -> PhonemeNetwork:
    """The `aligner` gives the labels."""
    random, classes = np.random.default_rng(run.seed), aligner.phonemes.plain_states.size
    layers = new_layers(len(shape.context) * shape.filters.bands, sizes.hidden, classes, random)
    batches, shares = _batches(run, aligner, examples, shape, layers, random)
    for step in fit_layers(layers, batches, sizes.steps):
        run.progress("Training the phoneme network", step, sizes.steps)
    return PhonemeNetwork(shape, layers, np.log(shares + 1e-5))


def adapt_network(
    run: TrainingRun, aligner: Aligner, speech: Sequence[UsableUtterance]
) -> PhonemeNetwork:
    """Trains a copy of the aligner's network a little further, on its own alignments."""
    start, stated = aligner.network, run.request.recipe.sizes
    assert start is not None
    random, steps = np.random.default_rng(run.seed), adaptation_steps(stated, speech)
    examples = [NetworkExample(each, stated.copies or _ADAPTATION_COPIES) for each in speech]
    layers = tuple(layer.astype(np.float32) for layer in start.layers)
    batches, shares = _batches(run, aligner, examples, start.inputs, layers, random)
    for step in fit_layers(layers, batches, steps, _ADAPTATION_PACE):
        run.progress("Adapting the phoneme network", step, steps)
    return PhonemeNetwork(start.inputs, layers, np.log((shares + np.exp(start.log_priors)) / 2))


def _batches(
    run: TrainingRun,
    aligner: Aligner,
    examples: Sequence[NetworkExample],
    shape: NetworkInput,
    layers: Sequence[Floats],
    random: np.random.Generator,
) -> tuple[Iterator[tuple[Floats, Ints]], Floats]:
    """With each class's share of the frames."""
    work = partial(_labelled, aligner, run.language, shape.filters, run.seed)
    parts = map_batched(work, _some(examples, random), "Labelling frames", run.progress, size=8)
    speech, phonemes = list(filter(None, parts)), aligner.phonemes
    counts = np.zeros(phonemes.plain_states.size, np.float32)
    for each in speech:
        counts += len(each.levels) * np.bincount(each.classes, minlength=len(counts))
    noises = _noises(run.request.real_sounds, shape.filters)
    batches = Batches(shape, noises, int(phonemes.pause_classes[1]), random)
    return batches.draw(speech, sum(dilations(layers))), counts / counts.sum()


def _some(
    examples: Sequence[NetworkExample], random: np.random.Generator
) -> list[tuple[int, NetworkExample]]:
    """A random sample of up to `MAX_NETWORK_HOURS`, each example with its index as a seed."""
    mixed = random.permutation(len(examples)).tolist()
    seconds = accumulate(examples[n].copies * examples[n].recorded.seconds for n in mixed)
    kept = mixed[: sum(total <= 3600 * MAX_NETWORK_HOURS for total in seconds)]
    # In order, so that one language's dictionary is read at a time.
    return [(place, examples[place]) for place in sorted(kept)]


def _labelled(
    aligner: Aligner,
    language: Language,
    filters: FilterBank,
    seed: int,
    job: tuple[int, NetworkExample],
) -> Labelled | None:
    number, example = job
    utterance = example.recorded.utterance
    transcript = (example.language or language).transcribe_loosely(utterance.text or "")
    aligned = label(aligner, utterance.load(), transcript)
    if aligned is None:
        return None
    known, sound = aligned.alignment.is_known, aligned.spectrogram
    if not sound.near_active[known].any():
        return None
    warps = 100, *np.random.default_rng([seed, number]).choice(_WARPS, example.copies - 1)
    energies = np.array([sound.power[known] @ _warped(filters, int(warp)) for warp in warps])
    return Labelled.of(energies, aligned.alignment.classes[known], sound.near_active[known])


@cache
def _warped(filters: FilterBank, warp: int) -> Floats:
    """(bins, bands)"""
    return filters.energies(warping(warp / 100))


def _noises(sounds: RealSounds, filters: FilterBank) -> list[Floats]:
    files = sound_files(sounds.noises) if sounds.noises else ()
    each = (filters.energies(power_spectra(read_noise(path))) for path in files)
    return [energies / energies.mean() + 1e-8 for energies in each if len(energies)]

"""Trains phoneme models of a language's own, or a network for Sphinx's."""

import numpy as np

from tpsv.audio.spectrogram import Band
from tpsv.engine.effectiveness import phoneme_weights
from tpsv.errors import TpsvError
from tpsv.model import folder as files
from tpsv.model.embedding_file import EmbeddingDescription
from tpsv.model.migrations import FORMAT
from tpsv.model.model import load_model
from tpsv.text.saving import save_prompt_words
from tpsv.training.acoustic.aligner import TrainedAligner, train_aligner
from tpsv.training.data.grouping import by_speaker
from tpsv.training.data.material import Listing, TrainingData
from tpsv.training.data.survey import hours_of, transcribed
from tpsv.training.data.vocabulary import Vocabulary
from tpsv.training.embedding import (
    needs_back_end,
)
from tpsv.training.result import Learnt
from tpsv.training.run import TrainingRun
from tpsv.training.sizes import choose_sizes
from tpsv.training.speaker.models import train_supervectors, with_state_weights
from tpsv.training.speaker.stretches import stretches


def train_from_scratch(
    run: TrainingRun,
    listed: Listing,
    material: TrainingData,
    embedding: EmbeddingDescription | None,
) -> tuple[TrainedAligner, Learnt]:
    """Writes all of the model but its gates."""
    recipe = run.request.recipe
    weights = phoneme_weights(run.language, recipe.phoneme_emphasis)
    sizes = choose_sizes(recipe.sizes, material.background, len(run.language.phonemes))
    made = train_aligner(run, material, sizes, listed)
    learnt = learn_words(run, made)
    _write_bands(run, made)
    files.write_description(run.workspace.model, _describe(run, listed, made, weights, embedding))
    return made, learnt


def learn_words(run: TrainingRun, made: TrainedAligner) -> Learnt:
    """Saves the words for prompts, if the language has none yet."""
    language, speech = run.language, made.material.background
    vocabulary = Vocabulary.of(language, speech)
    if not language.has_prompts:
        save_prompt_words(language.folder, vocabulary.prompt_words())
    spoken = [symbol for symbol in language.phonemes if symbol != made.aligner.phonemes.pause]
    hours = hours_of(speech), hours_of(transcribed(speech))
    return Learnt(len(by_speaker(speech)), *hours, tuple(vocabulary.rare_phonemes(spoken)))


def _write_bands(run: TrainingRun, made: TrainedAligner) -> None:
    """The codebooks are new ones for a voice model, or else the default model's."""
    recipe, folder = run.request.recipe, run.workspace.model
    for band in made.material.bands:
        if files.band_file(folder, band).exists():
            continue
        speech = [each for each in made.material.background if band in each.band.among(tuple(Band))]
        if not recipe.voices:
            mixtures, space = load_model().mixtures(band), None
        elif voices := stretches(speech, recipe.sizes.stretches, np.random.default_rng(run.seed)):
            mixtures, space = train_supervectors(run, voices, band)
        else:
            raise TpsvError("bad_corpus", f"No speaker has 4 s of {band} speech. Add some.")
        files.write_band(
            folder, band, with_state_weights(run, made.aligner, mixtures, speech, band), space
        )


def _describe(
    run: TrainingRun,
    listed: Listing,
    made: TrainedAligner,
    weights: tuple[float, ...],
    embedding: EmbeddingDescription | None,
) -> files.Description:
    request, bands, used = run.request, made.material.bands, by_speaker(made.material.background)
    recipe, shipped = request.recipe, load_model().description.front_ends
    return files.Description(
        format=FORMAT,
        name=request.name,
        network_filters=recipe.bands[bands[0]].network,
        front_ends={b: recipe.bands[b].speaker if recipe.voices else shipped[b] for b in bands},
        trained_on=(*listed.corpora_of(used), *listed.network_corpora),
        constants=recipe.constants,
        has_voice_model=bool(recipe.voices),
        embedding_trained_on=listed.voice_corpora,
        has_back_end=needs_back_end(request, embedding),
        phoneme_weights=weights,
        phonemes=made.inventory,
        embedding=embedding,
    )

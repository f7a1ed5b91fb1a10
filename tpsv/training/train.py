"""Trains a model, stage by stage."""

from collections.abc import Callable
from functools import partial
from itertools import chain

import numpy as np
from threadpoolctl import threadpool_limits

from tpsv.audio.spectrogram import Band
from tpsv.corpus.problems import Problem
from tpsv.corpus.records import Utterance
from tpsv.corpus.tables import write_table
from tpsv.corpus.trials import TrialList
from tpsv.decision.calibration import TrainingCorpus
from tpsv.engine.effectiveness import phoneme_weights
from tpsv.errors import TpsvError
from tpsv.files import writing
from tpsv.model import folder as files
from tpsv.model.embedding_file import EmbeddingDescription
from tpsv.model.migrations import FORMAT
from tpsv.model.model import load_model
from tpsv.parallel import Progress, no_progress
from tpsv.text.language import Language
from tpsv.text.saving import save_prompt_words
from tpsv.training.acoustic.aligner import TrainedAligner, keep_aligner, train_aligner
from tpsv.training.base import keep_base
from tpsv.training.calibrate import calibrate
from tpsv.training.data.grouping import by_speaker
from tpsv.training.data.holdout import cut_attempts
from tpsv.training.data.language import write_language
from tpsv.training.data.material import Listing, TrainingData, explained, refuse_foreign_lexicon
from tpsv.training.data.survey import Survey, hours_of, survey, transcribed
from tpsv.training.data.trials import calibration_list
from tpsv.training.data.vocabulary import Vocabulary
from tpsv.training.embedding import (
    copy_embedding,
    describe_embedding,
    needs_back_end,
    train_embedding,
)
from tpsv.training.request import Request
from tpsv.training.result import Learnt, Trained
from tpsv.training.run import Pass, TrainingRun
from tpsv.training.sizes import choose_sizes
from tpsv.training.speaker.models import train_supervectors, with_state_weights
from tpsv.training.speaker.stretches import stretches
from tpsv.training.workspace import Workspace

PROBLEM_FILE = "problems.tsv"
_HELD_APART = "held apart"


def train_model(
    request: Request,
    progress: Progress = no_progress,
    show_pass: Callable[[Pass], None] = lambda _: None,
) -> Trained:
    """Write a model folder. After a kill, the same request carries on."""
    problems: list[Problem] = []
    embedding = describe_embedding(request)
    listed = Listing.of(request, problems.append)
    # With one BLAS thread the model does not depend on the number of cores.
    with writing(request.out), threadpool_limits(1):
        workspace = Workspace.open(request.out, [request.fingerprint(), listed.fingerprint()])
        folder = workspace.model / files.LANGUAGE_FOLDER
        write = partial(write_language, request, folder)
        try:
            language = Language.load(folder, workspace.kept("phonemes", tuple[str, ...], write))
            run = TrainingRun(request, workspace, language, progress, show_pass, problems, [])
            material = _material(run, listed)
        except TpsvError:
            workspace.discard()  # The inputs must change, and changed inputs start afresh.
            raise
        trained = _train(run, listed, material, embedding)
        if problems:
            rows = ((each.where, each.what) for each in problems)
            write_table(workspace.model / PROBLEM_FILE, ("recording", "problem"), rows)
        workspace.finish()
    return trained


def _material(run: TrainingRun, listed: Listing) -> TrainingData:
    read = partial(survey, run.language, listed.utterances, run.progress)
    surveyed = run.workspace.kept("survey", Survey, read)
    run.problems.extend(surveyed.problems)
    try:
        refuse_foreign_lexicon(listed.utterances, surveyed.speech)
        return TrainingData.of(run.request, run.language, surveyed.speech, [*chain(*listed.voices)])
    except TpsvError as error:
        raise explained(error, run.problems) from None


def _train(
    run: TrainingRun,
    listed: Listing,
    material: TrainingData,
    embedding: EmbeddingDescription | None,
) -> Trained:
    request, learnt = run.request, None
    copy_embedding(request, embedding, run.workspace.model)
    if request.recipe.voices:
        train_embedding(run, listed)
    if base := request.base:
        made = keep_aligner(run, base, material)
        described = keep_base(run, base, listed, embedding)
    else:
        weights = phoneme_weights(run.language, request.recipe.phoneme_emphasis)
        sizes = choose_sizes(request.recipe.sizes, material.background, len(run.language.phonemes))
        made = train_aligner(run, material, sizes, listed.copies)
        learnt = _learn_words(run, made)
        _write_bands(run, made)
        described = _describe(run, listed, made, weights, embedding)
    files.write_description(run.workspace.model, described)
    calibrated = calibrate(run, _trial_lists(run, made), needs_back_end(request, embedding))
    return Trained(material.bands, learnt, calibrated, run.language.prompt_bits, run.problems)


def _learn_words(run: TrainingRun, made: TrainedAligner) -> Learnt:
    """Saves the words for prompts, if the language has none yet."""
    language, speech = run.language, made.material.background
    vocabulary = Vocabulary.of(language, speech)
    if run.request.is_from_scratch and not run.request.prompts:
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
        trained_on=tuple(
            TrainingCorpus(credit, tuple(sorted(names & used.keys())))
            for credit, names in listed.speakers
        ),
        constants=recipe.constants,
        has_voice_model=bool(recipe.voices),
        embedding_trained_on=listed.voice_corpora,
        has_back_end=needs_back_end(request, embedding),
        phoneme_weights=weights,
        phonemes=made.inventory,
        embedding=embedding,
    )


def _trial_lists(run: TrainingRun, made: TrainedAligner) -> dict[str, TrialList]:
    if made.material.lists:
        return made.material.lists
    folder, speech = run.workspace.subfolder("attempts"), made.material.held_apart
    cut = partial(cut_attempts, made.aligner, run.language, speech, folder, run.progress)
    attempts = run.workspace.kept("attempts", list[Utterance], cut)
    return {_HELD_APART: calibration_list(folder, attempts, run.language, run.seed)}

"""Trains a model, stage by stage."""

from collections.abc import Callable
from functools import partial

import msgspec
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
from tpsv.model.model import DEFAULT_MODEL, has_shipped_back_end, load_model
from tpsv.parallel import Progress, no_progress
from tpsv.text.language import Language
from tpsv.text.saving import save_prompt_words
from tpsv.training.acoustic.aligner import TrainedAligner, keep_aligner, train_aligner
from tpsv.training.calibrate import calibrate
from tpsv.training.data.grouping import by_speaker
from tpsv.training.data.holdout import cut_attempts
from tpsv.training.data.language import write_language
from tpsv.training.data.material import Listing, TrainingData, explained, refuse_foreign_lexicon
from tpsv.training.data.survey import Survey, hours_of, survey, transcribed
from tpsv.training.data.trials import calibration_list
from tpsv.training.data.vocabulary import Vocabulary
from tpsv.training.embedding import copy_embedding, describe_embedding, train_embedding
from tpsv.training.recalibrate import keep_files, lists_for, recalibrate
from tpsv.training.request import Request
from tpsv.training.result import Trained
from tpsv.training.run import Pass, TrainingRun
from tpsv.training.sizes import ModelSizes, choose_sizes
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
            if request.base and request.only_calibrates:
                lists = lists_for(run, request.base)
                train = partial(recalibrate, run, request.base, lists, embedding)
            else:
                train = partial(_train, run, listed, _material(run, listed), embedding)
        except TpsvError:
            workspace.discard()  # The inputs must change, and changed inputs start afresh.
            raise
        copy_embedding(request, embedding, workspace.model)
        trained = train()
        if problems:
            rows = ((each.where, each.what) for each in problems)
            write_table(workspace.model / PROBLEM_FILE, ("recording", "problem"), rows)
        workspace.finish()
    return trained


def _train(
    run: TrainingRun,
    listed: Listing,
    material: TrainingData,
    embedding: EmbeddingDescription | None,
) -> Trained:
    request, language = run.request, run.language
    weights = phoneme_weights(language, request.recipe.phoneme_emphasis)
    sizes = choose_sizes(request.recipe.sizes, material.background, len(language.phonemes))
    if request.base:
        made = keep_aligner(run, request.base, material)
    else:
        made = train_aligner(run, material, sizes, listed.copies)
    background = made.material.background
    vocabulary = Vocabulary.of(language, background)
    if request.is_from_scratch and not request.prompts:
        save_prompt_words(language.folder, vocabulary.prompt_words())
    voices = train_embedding(run, made.material.lists)
    _write_bands(run, made, sizes)
    described = _describe(run, listed, made, weights, embedding, voices)
    fits_voice = _needs_back_end(request, embedding)
    if request.base and described.has_back_end and not fits_voice:
        files.write_back_end(run.workspace.model, request.base.voice_calibration)
    files.write_description(run.workspace.model, described)
    calibrated = calibrate(run, _trial_lists(run, made), fits_voice=fits_voice)
    spoken = [symbol for symbol in language.phonemes if symbol != made.aligner.phonemes.pause]
    return Trained(
        speakers=len(by_speaker(background)),
        hours=hours_of(background),
        transcribed_hours=hours_of(transcribed(background)),
        bands=material.bands,
        calibrated=calibrated,
        prompt_bits=language.prompt_bits,
        rare_phonemes=() if request.base else tuple(vocabulary.rare_phonemes(spoken)),
        problems=run.problems,
    )


def _material(run: TrainingRun, listed: Listing) -> TrainingData:
    read = partial(survey, run.language, listed.utterances, run.progress)
    surveyed = run.workspace.kept("survey", Survey, read)
    run.problems.extend(surveyed.problems)
    try:
        refuse_foreign_lexicon(listed.utterances, surveyed.speech)
        return TrainingData.of(run.request, run.language, surveyed.speech)
    except TpsvError as error:
        raise explained(error, run.problems) from None


def _write_bands(run: TrainingRun, made: TrainedAligner, sizes: ModelSizes) -> None:
    """The codebooks are the base's, or new ones for a voice model, or else the default model's."""
    request, folder = run.request, run.workspace.model
    if request.base and _keeps_voice_model(request):
        keep_files(request.base, folder, "*.npz")
    for band in made.material.bands:
        if files.band_file(folder, band).exists():
            continue
        if request.base:
            files.write_band(folder, band, request.base.mixtures(band))
            continue
        speech = [each for each in made.material.background if band in each.band.among(tuple(Band))]
        if not request.recipe.voices:
            mixtures, space = load_model().mixtures(band), None
        elif voices := stretches(speech, sizes.stretches, np.random.default_rng(run.seed)):
            mixtures, space = train_supervectors(run, voices, band, sizes)
        else:
            raise TpsvError("bad_corpus", f"No speaker has 4 s of {band} speech. Add some.")
        files.write_band(
            folder, band, with_state_weights(run, made.aligner, mixtures, speech, band), space
        )


def _keeps_voice_model(request: Request) -> bool:
    """The default model's is not copied, unless its embedding is to be replaced."""
    base = request.base
    is_own = base is not None and base.voice_model.arrays_folder != DEFAULT_MODEL
    return is_own or bool(base and request.recipe.voices)


def _needs_back_end(request: Request, embedding: EmbeddingDescription | None) -> bool:
    """One is fitted to a recipe's trial lists, or for an embedding that has none."""
    is_new = request.embedding or request.recipe.embedding
    return bool(
        request.recipe.calibration or (embedding and is_new and not has_shipped_back_end(embedding))
    )


def _describe(
    run: TrainingRun,
    listed: Listing,
    made: TrainedAligner,
    weights: tuple[float, ...],
    embedding: EmbeddingDescription | None,
    voices: tuple[TrainingCorpus, ...],
) -> files.Description:
    request, bands, used = run.request, made.material.bands, by_speaker(made.material.background)
    corpora = tuple(
        TrainingCorpus(credit, tuple(sorted(names & used.keys())))
        for credit, names in listed.speakers
    )
    recipe, shipped = request.recipe, load_model().description.front_ends
    described = files.Description(
        format=FORMAT,
        name=request.name,
        network_filters=recipe.bands[bands[0]].network,
        front_ends={b: recipe.bands[b].speaker if voices else shipped[b] for b in bands},
        trained_on=corpora,
        constants=run.constants,
        has_voice_model=bool(voices) or _keeps_voice_model(request),
        embedding_trained_on=voices,
        has_back_end=_needs_back_end(request, embedding),
        phoneme_weights=weights,
        phonemes=made.inventory,
        embedding=embedding,
    )
    if not request.base:
        return described
    base, is_shipped = request.base.description, request.base.arrays_folder == DEFAULT_MODEL
    keeps_back_end = base.has_back_end and not is_shipped and embedding == base.embedding
    return msgspec.structs.replace(
        described,
        network_filters=base.network_filters,
        front_ends=base.front_ends,
        trained_on=base.trained_on + corpora,
        embedding_trained_on=voices or base.embedding_trained_on * described.has_voice_model,
        has_back_end=described.has_back_end or keeps_back_end,
    )


def _trial_lists(run: TrainingRun, made: TrainedAligner) -> dict[str, TrialList]:
    if made.material.lists:
        return made.material.lists
    folder, speech = run.workspace.subfolder("attempts"), made.material.held_apart
    cut = partial(cut_attempts, made.aligner, run.language, speech, folder, run.progress)
    attempts = run.workspace.kept("attempts", list[Utterance], cut)
    return {_HELD_APART: calibration_list(folder, attempts, run.language, run.seed)}

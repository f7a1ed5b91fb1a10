"""Trains a model, stage by stage."""

from collections.abc import Callable
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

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
from tpsv.model.model import Model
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
from tpsv.training.embedding import copy_embedding, describe_embedding
from tpsv.training.recalibrate import lists_for, recalibrate
from tpsv.training.request import Request
from tpsv.training.result import Trained
from tpsv.training.run import Pass, TrainingRun
from tpsv.training.sizes import ModelSizes, choose_sizes
from tpsv.training.speaker.channels import train_channel_scorer
from tpsv.training.speaker.models import train_speaker_models
from tpsv.training.speaker.retuning import retune_speaker_models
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
    _write_speaker_models(run, made, sizes)
    files.write_description(run.workspace.model, _describe(run, listed, made, weights, embedding))
    calibration, held_out = calibrate(run, _trial_lists(run, made))
    spoken = [symbol for symbol in language.phonemes if symbol != made.aligner.phonemes.pause]
    return Trained(
        speakers=len(by_speaker(background)),
        hours=hours_of(background),
        transcribed_hours=hours_of(transcribed(background)),
        bands=material.bands,
        calibration_speakers=calibration.speakers,
        held_out=held_out,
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


def _write_speaker_models(run: TrainingRun, made: TrainedAligner, sizes: ModelSizes) -> None:
    background = made.material.background
    for band in made.material.bands:
        if files.band_file(run.workspace.model, band).exists():
            continue
        filling = [each for each in background if band in each.band.among(made.material.bands)]
        voices = stretches(filling, sizes.stretches, np.random.default_rng(run.seed))
        if not voices:
            raise TpsvError("bad_corpus", "No speaker has 4 s of speech in a session. Add speech.")
        if base := _base_to_retune(run, made):
            models = retune_speaker_models(run, base.speaker_models(band), voices, band)
        else:
            models = train_speaker_models(run, made.aligner, voices, filling, band, sizes)
        files.write_speaker_models(run.workspace.model, models)
    voices = stretches(background, sizes.stretches, np.random.default_rng(run.seed))
    files.write_channel_scorer(run.workspace.model, train_channel_scorer(run, voices))


def _base_to_retune(run: TrainingRun, made: TrainedAligner) -> Model | None:
    """A corpus with as many speakers as the base's makes better speaker models by itself."""
    base, speakers = run.request.base, len(by_speaker(made.material.background))
    return base if base and speakers < base.description.speakers else None


def _describe(
    run: TrainingRun,
    listed: Listing,
    made: TrainedAligner,
    weights: tuple[float, ...],
    embedding: EmbeddingDescription | None,
) -> files.Description:
    request, bands = run.request, made.material.bands
    base = request.base.description if request.base else None
    front_ends = {band: request.recipe.bands[band].speaker for band in bands}
    speakers = len(by_speaker(made.material.background))
    if retuned := _base_to_retune(run, made):
        front_ends = {band: retuned.description.front_ends[band] for band in bands}
        speakers += retuned.description.speakers
    used = by_speaker(made.material.background)
    corpora = tuple(
        TrainingCorpus(credit, tuple(sorted(names & used.keys())))
        for credit, names in listed.speakers
    )
    return files.Description(
        format=FORMAT,
        name=request.name,
        network_filters=(base.network_filters if base else request.recipe.bands[bands[0]].network),
        front_ends=front_ends,
        trained_on=(base.trained_on if base else ()) + corpora,
        speakers=speakers,
        constants=run.constants,
        has_references=True,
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

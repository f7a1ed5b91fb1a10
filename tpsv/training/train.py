"""Trains a model, stage by stage."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain

from threadpoolctl import threadpool_limits

from tpsv.corpus.problems import Problem
from tpsv.corpus.tables import write_table
from tpsv.errors import TpsvError
from tpsv.files import writing
from tpsv.model import folder as files
from tpsv.model.embedding_file import EmbeddingDescription
from tpsv.parallel import Progress, no_progress
from tpsv.text.language import Language
from tpsv.training.acoustic.aligner import keep_aligner
from tpsv.training.base import keep_base
from tpsv.training.borrowed.adapt import improve
from tpsv.training.borrowed.model import write_borrower
from tpsv.training.borrowed.plan import Plan, plan_for
from tpsv.training.calibrate import calibrate, trial_lists
from tpsv.training.data.language import alike_prompt_words, write_language
from tpsv.training.data.material import Listing, TrainingData, explained, refuse_foreign_lexicon
from tpsv.training.data.survey import Survey, survey
from tpsv.training.embedding import (
    copy_embedding,
    describe_embedding,
    needs_back_end,
    train_embedding,
)
from tpsv.training.request import Request
from tpsv.training.result import Trained, Way
from tpsv.training.run import Pass, TrainingRun
from tpsv.training.scratch import train_from_scratch
from tpsv.training.workspace import Workspace

PROBLEM_FILE = "problems.tsv"


def train_model(
    request: Request,
    progress: Progress = no_progress,
    show_pass: Callable[[Pass], None] = lambda _: None,
) -> Trained:
    """Write a model folder. After a kill, the same request carries on."""
    problems: list[Problem] = []
    embedding = describe_embedding(request)
    if not request.corpora and needs_back_end(request, embedding):
        raise TpsvError("bad_request", "This embedding needs thresholds of its own. Give a corpus.")
    listed = Listing.of(request, problems.append)
    # With one BLAS thread the model does not depend on the number of cores.
    with writing(request.out), threadpool_limits(1):
        workspace = Workspace.open(request.out, [request.fingerprint(), listed.fingerprint()])
        folder = workspace.model / files.LANGUAGE_FOLDER
        try:
            plan = plan_for(request)
            problems += plan.lexicon.faults if plan.lexicon else ()
            write = partial(write_language, request, folder, plan.lexicon)
            language = Language.load(folder, workspace.kept("phonemes", tuple[str, ...], write))
            run = TrainingRun(request, workspace, language, progress, show_pass, problems, [])
            material = _material(run, listed, plan) if request.corpora else None
        except TpsvError:
            workspace.discard()  # The inputs must change, and changed inputs start afresh.
            raise
        if material is None:
            bands = write_borrower(run, embedding).bands
            trained = Trained(bands, None, None, language.prompt_bits, problems, Way.BORROWED)
        elif plan.borrows:
            trained, run = improve(run, listed, material, embedding)
        else:
            trained = _train(run, listed, material, embedding)
        notes = [*trained.notes, *plan.notes(request)]
        trained = replace(trained, notes=notes, alike_words=alike_prompt_words(run.language))
        if problems:
            rows = ((each.where, each.what) for each in problems)
            write_table(run.workspace.model / PROBLEM_FILE, ("recording", "problem"), rows)
        run.workspace.finish()
    return trained


def _material(run: TrainingRun, listed: Listing, plan: Plan) -> TrainingData:
    read = partial(survey, run.language, listed.utterances, run.progress)
    surveyed = run.workspace.kept("survey", Survey, read)
    run.problems.extend(surveyed.problems)
    try:
        refuse_foreign_lexicon(listed.utterances, surveyed.speech)
        voices = [*chain(*listed.voices, *(own for _, own in listed.network))]
        return TrainingData.of(run.request, run.language, surveyed.speech, voices, plan.borrows)
    except TpsvError as error:
        raise explained(error, run.problems) from None


def _train(
    run: TrainingRun,
    listed: Listing,
    material: TrainingData,
    embedding: EmbeddingDescription | None,
) -> Trained:
    request, learnt, way = run.request, None, Way.FROM_SCRATCH
    copy_embedding(request, embedding, run.workspace.model)
    if request.recipe.voices:
        train_embedding(run, listed)
    if base := request.base:
        made, way = keep_aligner(run, base, material), Way.BASE
        files.write_description(run.workspace.model, keep_base(run, base, listed, embedding))
    else:
        made, learnt = train_from_scratch(run, listed, material, embedding)
    gate = base.text_calibration if base and request.only_calibrates else None
    calibrated = calibrate(run, trial_lists(run, made), needs_back_end(request, embedding), gate)
    return Trained(material.bands, learnt, calibrated, run.language.prompt_bits, run.problems, way)

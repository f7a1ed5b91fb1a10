"""Trains a model, stage by stage."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from tpsv.audio.recording import Band
from tpsv.corpus.problems import Problem
from tpsv.corpus.records import Utterance
from tpsv.corpus.tables import write_table
from tpsv.errors import TpsvError
from tpsv.files import writing
from tpsv.model import folder as files
from tpsv.model.model import Model, load_model
from tpsv.parallel import Progress, named, no_progress
from tpsv.speaker.calibration import Calibration
from tpsv.text.language import Language
from tpsv.text.saving import save_prompt_words
from tpsv.training.aligner import Made, keep_aligner, train_aligner
from tpsv.training.calibration import Calibrator, Groups, HeldOut
from tpsv.training.grouping import by_speaker
from tpsv.training.holdout import cut_attempts
from tpsv.training.job import Job, Pass
from tpsv.training.language import write_language
from tpsv.training.material import Listed, Material, explained, refuse_foreign_lexicon
from tpsv.training.observations import observe
from tpsv.training.request import Request
from tpsv.training.retuning import retune_stream
from tpsv.training.sizes import Chosen, choose_sizes
from tpsv.training.stream import train_stream
from tpsv.training.stretches import stretches
from tpsv.training.survey import Surveyed, hours_of, survey, transcribed
from tpsv.training.trials import make_trial_list
from tpsv.training.vocabulary import Vocabulary
from tpsv.training.workspace import Workspace
from tpsv.verifier.effectiveness import phoneme_weights
from tpsv.verifier.policy import read_policy

PROBLEM_FILE = "problems.tsv"
_HELD_APART = "held apart"


@dataclass(frozen=True)
class Trained:
    speakers: int
    hours: float
    transcribed_hours: float
    bands: tuple[Band, ...]
    calibration_speakers: int
    held_out: list[HeldOut]
    prompt_bits: float
    rare_phonemes: list[str]
    problems: list[Problem]


def train_model(
    request: Request,
    progress: Progress = no_progress,
    show_pass: Callable[[Pass], None] = lambda _: None,
) -> Trained:
    """Write a model folder. After a kill, the same request carries on."""
    problems: list[Problem] = []
    listed = Listed.of(request, problems.append)
    # With one BLAS thread the model does not depend on the number of cores.
    with writing(request.out), threadpool_limits(1):
        workspace = Workspace.open(request.out, [request.fingerprint(), listed.fingerprint()])
        folder = workspace.model / files.LANGUAGE_FOLDER
        write = partial(write_language, request, folder)
        language = Language.load(folder, workspace.kept("phonemes", tuple[str, ...], write))
        job = Job(request, workspace, language, progress, show_pass, problems, [])
        trained = _train(job, listed)
        if problems:
            rows = ((each.where, each.what) for each in problems)
            write_table(workspace.model / PROBLEM_FILE, ("recording", "problem"), rows)
        workspace.finish()
    return trained


def _train(job: Job, listed: Listed) -> Trained:
    request, language = job.request, job.language
    weights = phoneme_weights(language, request.recipe.phoneme_emphasis)
    material = _material(job, listed)
    sizes = choose_sizes(request.recipe.sizes, material.background, len(language.phonemes))
    if request.base:
        made = keep_aligner(job, request.base, material)
    else:
        made = train_aligner(job, material, sizes, listed.copies)
    background = made.material.background
    vocabulary = Vocabulary.of(language, background)
    if request.is_from_scratch and not request.prompts:
        save_prompt_words(language.folder, vocabulary.prompt_words())
    _write_streams(job, made, sizes)
    files.write_description(job.workspace.model, _describe(job, made, vocabulary, weights))
    calibration, held_out = _calibrate(job, made)
    files.write_calibration(job.workspace.model, calibration)
    spoken = [symbol for symbol in language.phonemes if symbol != made.aligner.phonemes.pause]
    return Trained(
        speakers=len(by_speaker(background)),
        hours=hours_of(background),
        transcribed_hours=hours_of(transcribed(background)),
        bands=material.bands,
        calibration_speakers=calibration.speakers,
        held_out=held_out,
        prompt_bits=language.prompt_bits,
        rare_phonemes=[] if request.base else vocabulary.rare_phonemes(spoken),
        problems=job.problems,
    )


def _material(job: Job, listed: Listed) -> Material:
    hear = partial(survey, job.language, listed.utterances, job.progress)
    surveyed = job.workspace.kept("survey", Surveyed, hear)
    job.problems.extend(surveyed.problems)
    try:
        refuse_foreign_lexicon(listed.utterances, surveyed.speech)
        return Material.of(job.request, job.language, surveyed.speech)
    except TpsvError as error:
        raise explained(error, job.problems) from None


def _write_streams(job: Job, made: Made, sizes: Chosen) -> None:
    background = made.material.background
    for band in made.material.bands:
        if files.stream_file(job.workspace.model, band).exists():
            continue
        filling = [each for each in background if band in (each.band, Band.NARROW)]
        voices = stretches(filling, sizes.stretches, np.random.default_rng(job.seed))
        if not voices:
            raise TpsvError("bad_corpus", "No speaker has 4 s of speech in a session. Add speech.")
        if base := _base_to_retune(job, made):
            stream = retune_stream(job, base.stream(band), voices, band)
        else:
            stream = train_stream(job, made.aligner, voices, filling, band, sizes)
        files.write_stream(job.workspace.model, band, stream)


def _base_to_retune(job: Job, made: Made) -> Model | None:
    """A corpus with as many speakers as the base's makes better speaker models by itself."""
    base, speakers = job.request.base, len(by_speaker(made.material.background))
    return base if base and speakers < base.description.speakers else None


def _describe(
    job: Job, made: Made, vocabulary: Vocabulary, weights: tuple[float, ...]
) -> files.Description:
    request, language, bands = job.request, job.language, made.material.bands
    base = request.base.description if request.base else None
    front_ends = {band: request.recipe.bands[band].speaker for band in bands}
    speakers = len(by_speaker(made.material.background))
    if retuned := _base_to_retune(job, made):
        front_ends = {band: retuned.description.front_ends[band] for band in bands}
        speakers += retuned.description.speakers
    credits = tuple(source.credit or source.path for source in request.background)
    return files.Description(
        format=files.FORMAT,
        name=request.recipe.name or re.sub(r"\W+", "-", request.out.resolve().name)[:40],
        network_filters=made.network_filters,
        front_ends=front_ends,
        phoneme_shares=base.phoneme_shares if base else vocabulary.shares(language.phonemes),
        trained_on=(base.trained_on if base else ()) + credits,
        speakers=speakers,
        phoneme_weights=weights,
        phonemes=made.inventory,
    )


def _calibrate(job: Job, made: Made) -> tuple[Calibration, list[HeldOut]]:
    request, material = job.request, made.material
    lists = material.lists
    if not lists:
        folder = job.workspace.subfolder("attempts")
        speech = material.held_apart
        cut = partial(cut_attempts, made.aligner, job.language, speech, folder, job.progress)
        attempts = job.workspace.kept("attempts", list[Utterance], cut)
        lists = {_HELD_APART: make_trial_list(folder, attempts, job.language, job.seed)}
    model = load_model(job.workspace.model)
    groups: Groups = {}
    for condition in request.recipe.conditions:
        for number, (name, trial_list) in enumerate(lists.items()):
            stage = named(job.progress, f"{name}, {condition}")
            make = partial(observe, model, trial_list, condition, stage)
            if len(observed := job.workspace.kept_array(f"{number}-{condition}", make)):
                groups[name, condition] = observed
    sexes_known = all(t.speaker in each.sex_of for each in lists.values() for t in each.trials)
    calibrator = Calibrator(material.bands, sexes_known)
    credits = tuple(source.credit or source.path for source in request.recipe.calibration)
    calibration = calibrator.fit(groups, credits or ("speakers held apart from the corpus",))
    return calibration, calibrator.acceptance(groups, read_policy().far)

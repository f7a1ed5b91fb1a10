"""Lets a corpus improve a model that borrows, where speakers held apart show that it does."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace

from tpsv.corpus.trials import Kind, TrialList
from tpsv.decision.calibration import TextCalibration
from tpsv.errors import TpsvError
from tpsv.model import folder as files
from tpsv.model.embedding_file import EmbeddingDescription
from tpsv.model.model import load_model
from tpsv.text.language import Language
from tpsv.text.saving import keep_borrowing_table
from tpsv.training.acoustic.aligner import keep_aligner
from tpsv.training.acoustic.network import adapt_network
from tpsv.training.borrowed.choice import Margins, caution_to_beat
from tpsv.training.borrowed.model import write_borrower
from tpsv.training.calibrate import calibrate, observe_lists, trial_lists
from tpsv.training.data.grouping import by_speaker
from tpsv.training.data.language import write_language
from tpsv.training.data.material import Listing, TrainingData
from tpsv.training.data.survey import hours_of, transcribed
from tpsv.training.embedding import copy_embedding, needs_back_end
from tpsv.training.result import Learnt, Trained, Tried, Way
from tpsv.training.run import TrainingRun
from tpsv.training.scratch import learn_words, train_from_scratch

HOURS_FROM_SCRATCH = 3
"""With less to train on, phoneme models of its own are not worth the time to try."""


@dataclass(frozen=True)
class _Candidate:
    """gate: None for one that is yet to be fitted; caution: what its threshold is raised by"""

    way: Way
    run: TrainingRun
    learnt: Learnt | None
    gate: TextCalibration | None
    margins: Margins
    caution: float = 0.0

    def tried(self) -> Tried:
        kinds = Kind.TARGET_CORRECT, Kind.TARGET_WRONG, Kind.TARGET_NEAR
        passes = self.margins.passes(self.caution)
        return Tried(self.way, dict(zip(kinds, passes, strict=True)), self.caution)


def improve(
    run: TrainingRun,
    listed: Listing,
    material: TrainingData,
    embedding: EmbeddingDescription | None,
) -> tuple[Trained, TrainingRun]:
    """Returns also the run whose workspace holds the chosen model."""
    request, start = run.request, write_borrower(run, embedding)
    made = keep_aligner(run, start, material)
    material, learnt = made.material, learn_words(run, made)
    lists = trial_lists(run, made)
    gate = start.text_calibration
    best = _Candidate(Way.BORROWED, run, None, gate, Margins.of(gate, observe_lists(run, lists)))

    own = run.branch("adapted")
    if not (own.workspace.model / files.DESCRIPTION_FILE).exists():
        folder = own.workspace.model / files.LANGUAGE_FOLDER
        shutil.copytree(run.language.folder, folder, dirs_exist_ok=True)
        speech = transcribed(material.background)
        files.write_network(own.workspace.model, adapt_network(run, start.aligner, speech))
        keep_borrowing_table(folder)
        write_borrower(own, embedding, listed.corpora_of(by_speaker(speech)))
    margins = Margins.of(gate, observe_lists(own, lists))
    rivals = [_Candidate(Way.ADAPTED, own, learnt, gate, margins)]

    notes = []
    if request.base is None and hours_of(transcribed(material.background)) >= HOURS_FROM_SCRATCH:
        try:
            rivals.append(_from_scratch(run, listed, material, embedding, lists))
        except TpsvError as error:
            notes.append(f"Phoneme models of its own could not be trained. {error.message}")
    tried = [best.tried()]
    for rival in rivals:
        caution = caution_to_beat(best.margins.passes(best.caution), rival.margins)
        if caution is not None:
            best = replace(rival, caution=caution)
        tried.append(replace(rival, caution=caution or 0.0).tried())

    fits_voice = needs_back_end(request, embedding)
    calibrated = calibrate(best.run, lists, fits_voice, best.gate, best.caution)
    bands, bits = load_model(best.run.workspace.model).bands, best.run.language.prompt_bits
    trained = Trained(bands, best.learnt, calibrated, bits, run.problems, best.way, tried, notes)
    return trained, best.run


def _from_scratch(
    borrowing: TrainingRun,
    listed: Listing,
    material: TrainingData,
    embedding: EmbeddingDescription | None,
    lists: Mapping[str, TrialList],
) -> _Candidate:
    run = borrowing.branch("from-scratch")
    folder = run.workspace.model / files.LANGUAGE_FOLDER
    phonemes = run.workspace.kept(
        "phonemes", tuple[str, ...], lambda: write_language(run.request, folder)
    )
    run = replace(run, language=Language.load(folder, phonemes), problems=[])
    copy_embedding(run.request, embedding, run.workspace.model)
    _, learnt = train_from_scratch(run, listed, material, embedding)
    groups = observe_lists(run, lists)
    margins = Margins.cross_validated(groups, run.request.recipe.text_offsets)
    return _Candidate(Way.FROM_SCRATCH, run, learnt, None, margins)

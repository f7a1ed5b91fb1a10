"""Gives a new model its phoneme HMMs and network: trained, Sphinx's, or a base model's."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from tpsv.corpus.records import Utterance
from tpsv.errors import TpsvError
from tpsv.hmm.alignment import Aligner
from tpsv.hmm.phonemes import PhonemeModels
from tpsv.hmm.sphinx import NOTICE_FILE, installed_folder, read_sphinx
from tpsv.model import folder as files
from tpsv.model.model import Model, load_model
from tpsv.parallel import named
from tpsv.text.language import Language
from tpsv.training.acoustic.network import NetworkExample, train_network
from tpsv.training.acoustic.passes import Trainer
from tpsv.training.acoustic.shards import ShardedCorpus, ShardWriter
from tpsv.training.data.language import PAUSE_SYMBOL
from tpsv.training.data.material import Listing, TrainingData
from tpsv.training.data.other_languages import has_own_language
from tpsv.training.data.screening import mistranscribed
from tpsv.training.data.survey import TEXT_UNUSED, hours_of, problem_with, survey, transcribed
from tpsv.training.run import TrainingRun
from tpsv.training.sizes import ModelSizes


@dataclass(frozen=True)
class TrainedAligner:
    """Wrong transcripts are removed from `material`. An `inventory` of None is the default one."""

    aligner: Aligner
    inventory: files.Inventory | None
    material: TrainingData


def keep_aligner(run: TrainingRun, base: Model, material: TrainingData) -> TrainedAligner:
    checked = material.without_texts_of(_wrong_texts(run, base.aligner, material))
    return TrainedAligner(base.aligner, base.description.phonemes, checked)


def train_aligner(
    run: TrainingRun, material: TrainingData, sizes: ModelSizes, listed: Listing
) -> TrainedAligner:
    front_ends, folder = run.request.recipe.bands[material.bands[0]], run.workspace.model
    if run.request.recipe.sphinx:
        phonemes = read_sphinx(installed_folder())
        inventory = files.Inventory(phonemes.front_end, phonemes.symbols, phonemes.silence)
        shutil.copyfile(installed_folder() / NOTICE_FILE, folder / files.PHONEME_NOTICE_FILE)
        wrong = _wrong_texts(run, Aligner(phonemes, None), material)
    else:
        symbols = run.language.phonemes
        inventory = files.Inventory(front_ends.phonemes, symbols, symbols.index(PAUSE_SYMBOL))
        phonemes, wrong = _train_phonemes(run, inventory, material, sizes.phoneme_gaussians)
    files.write_phonemes(folder / files.PHONEME_FILE, phonemes)
    material = material.without_texts_of(wrong)
    inputs = run.constants.network_input(front_ends.network)
    if not (folder / files.NETWORK_FILE).exists():
        examples = [
            NetworkExample(each, listed.copies.get(each.utterance.path, sizes.copies))
            for each in transcribed(material.background)
        ]
        examples += _network_examples(run, listed, sizes.copies)
        # The Gaussians alone align accented and foreign speech poorly.
        guide = load_model().aligner.network if run.request.recipe.sphinx else None
        network = train_network(run, Aligner(phonemes, guide), examples, inputs, sizes)
        files.write_network(folder, network)
    network = files.read_network(folder, inputs)
    return TrainedAligner(Aligner(phonemes, network), inventory, material)


def _network_examples(run: TrainingRun, listed: Listing, copies: int) -> Iterator[NetworkExample]:
    for source, utterances in listed.network:
        folder, language = run.request.data / source.path, run.language
        if has_own_language(folder):
            language = Language.load(folder, language.phonemes)
        surveyed = survey(language, utterances, named(run.progress, source.path))
        run.problems.extend(surveyed.problems)
        for each in transcribed(surveyed.speech):
            yield NetworkExample(each, source.copies or copies, language)


def _train_phonemes(
    run: TrainingRun, inventory: files.Inventory, material: TrainingData, gaussians: int
) -> tuple[PhonemeModels, set[Utterance]]:
    """Rough models find the wrong transcripts, and the finished ones are trained without those."""
    sharder = ShardWriter(inventory, run.language, run.request.tier)
    folder = run.workspace.subfolder("features")
    write = partial(sharder.write, folder, material.background, run.progress)
    sharded = run.workspace.kept("features", ShardedCorpus, write)
    run.problems.extend(sharded.problems)
    trainer = Trainer(run, inventory)
    rough = trainer.rough_models(sharded.shards, gaussians)
    wrong = _wrong_texts(run, Aligner(rough, None), material)
    shards = [right for shard in sharded.shards if (right := shard.without(wrong)).utterances]
    return trainer.finished_models(rough, shards, gaussians), wrong


def _wrong_texts(run: TrainingRun, aligner: Aligner, material: TrainingData) -> set[Utterance]:
    speech = transcribed([*material.background, *material.held_apart])
    find = partial(mistranscribed, aligner, run.language, speech, run.progress)
    found = run.workspace.kept("mistranscribed", list[Utterance], find)
    wrong = set(found)
    if 2 * hours_of([each for each in speech if each.utterance in wrong]) > hours_of(speech):
        raise TpsvError(
            "bad_corpus",
            f"Most recordings do not match their transcripts, such as {found[0].path}. Check that "
            "each has its own text, and that the lexicon is of their language.",
        )
    what = f"It does not match its transcript. {TEXT_UNUSED}"
    run.problems.extend(problem_with(each, what) for each in found)
    return wrong

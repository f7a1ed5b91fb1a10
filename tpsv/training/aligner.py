"""Gives a new model its phoneme HMMs and network: trained, Sphinx's, or a base model's."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tpsv.audio.features import FilterBank
from tpsv.corpus.records import Utterance
from tpsv.errors import TpsvError
from tpsv.hmm.alignment import Aligner
from tpsv.hmm.phonemes import PhonemeModels
from tpsv.hmm.sphinx import NOTICE_FILE, installed_folder, read_sphinx
from tpsv.model import folder as files
from tpsv.model.model import Model
from tpsv.training.job import Job
from tpsv.training.language import PAUSE_SYMBOL
from tpsv.training.material import Material
from tpsv.training.network import Lesson, train_network
from tpsv.training.passes import Trainer
from tpsv.training.screening import mistranscribed
from tpsv.training.shards import Sharded, Sharder
from tpsv.training.sizes import Chosen
from tpsv.training.survey import VOICE_ONLY, hours_of, problem_with, transcribed


@dataclass(frozen=True)
class Made:
    """`material` has lost the texts that proved wrong. No `inventory` means the default one."""

    aligner: Aligner
    inventory: files.Inventory | None
    network_filters: FilterBank
    material: Material


def keep_aligner(job: Job, base: Model, material: Material) -> Made:
    for name in files.PHONEME_FILE, files.PHONEME_NOTICE_FILE, files.NETWORK_FILE:
        if (base.folder / name).exists():
            shutil.copyfile(base.folder / name, job.workspace.model / name)
    known = base.description
    checked = material.without_texts_of(_wrong_texts(job, base.aligner, material))
    return Made(base.aligner, known.phonemes, known.network_filters, checked)


def train_aligner(job: Job, material: Material, sizes: Chosen, copies: Mapping[Path, int]) -> Made:
    front_ends, folder = job.request.recipe.bands[material.bands[0]], job.workspace.model
    if job.request.recipe.sphinx:
        phonemes = read_sphinx(installed_folder())
        inventory = files.Inventory(phonemes.front_end, phonemes.symbols, phonemes.silence)
        shutil.copyfile(installed_folder() / NOTICE_FILE, folder / files.PHONEME_NOTICE_FILE)
        wrong = _wrong_texts(job, Aligner(phonemes, None), material)
    else:
        symbols = job.language.phonemes
        inventory = files.Inventory(front_ends.phonemes, symbols, symbols.index(PAUSE_SYMBOL))
        phonemes, wrong = _train_phonemes(job, inventory, material, sizes.phoneme_gaussians)
    files.write_phonemes(folder / files.PHONEME_FILE, phonemes)
    material = material.without_texts_of(wrong)
    if not (folder / files.NETWORK_FILE).exists():
        lessons = [
            Lesson(each, copies.get(each.utterance.path, sizes.copies))
            for each in transcribed(material.background)
        ]
        files.write_network(
            folder, train_network(job, phonemes, lessons, front_ends.network, sizes)
        )
    network = files.read_network(folder, front_ends.network)
    return Made(Aligner(phonemes, network), inventory, front_ends.network, material)


def _train_phonemes(
    job: Job, inventory: files.Inventory, material: Material, gaussians: int
) -> tuple[PhonemeModels, set[Utterance]]:
    """Rough models are enough to find wrong transcripts, which the finished ones never meet."""
    sharder = Sharder(inventory, job.language, job.request.tier)
    folder = job.workspace.subfolder("features")
    write = partial(sharder.write, folder, material.background, job.progress)
    sharded = job.workspace.kept("features", Sharded, write)
    job.problems.extend(sharded.problems)
    trainer = Trainer(job, inventory)
    rough = trainer.rough_models(sharded.shards, gaussians)
    wrong = _wrong_texts(job, Aligner(rough, None), material)
    shards = [right for shard in sharded.shards if (right := shard.without(wrong)).utterances]
    return trainer.finished_models(rough, shards, gaussians), wrong


def _wrong_texts(job: Job, aligner: Aligner, material: Material) -> set[Utterance]:
    speech = transcribed([*material.background, *material.held_apart])
    find = partial(mistranscribed, aligner, job.language, speech, job.progress)
    found = job.workspace.kept("mistranscribed", list[Utterance], find)
    wrong = set(found)
    if 2 * hours_of([each for each in speech if each.utterance in wrong]) > hours_of(speech):
        raise TpsvError(
            "bad_corpus",
            f"Most recordings do not match their transcripts, such as {found[0].path}. Check that "
            "each has its own text, and that the lexicon is of their language.",
        )
    what = f"It does not match its transcript. {VOICE_ONLY}"
    job.problems.extend(problem_with(each, what) for each in found)
    return wrong

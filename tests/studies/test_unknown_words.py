"""A filler stands in for a corpus's unknown word, and nothing is learnt from its frames."""

import numpy as np
import pytest

from tpsv import TpsvError
from tpsv.audio.spectrogram import analyse
from tpsv.corpus.records import Utterance
from tpsv.corpus.textgrids import read_words
from tpsv.hmm.alignment import Aligner
from tpsv.model.folder import Inventory
from tpsv.parallel import no_progress
from tpsv.studies.labelling import make_textgrids
from tpsv.studies.segments import Role, Segmenter
from tpsv.training.acoustic.first_labels import UNLABELLED, flat_labels
from tpsv.training.data.labels import label
from tpsv.training.data.screening import mistranscribed
from tpsv.training.data.survey import survey
from tpsv.training.data.vocabulary import Vocabulary

NAME = "john-prompt-1"
TEXT = "Amanda bought seven yellow balloons outside the peaceful farmhouse"
GAPPED = TEXT.replace("balloons", "zorblats")


def take(voices, text):
    return Utterance("take", "john", voices.path(NAME), text)


@pytest.mark.parametrize("has_network", [True, False])
@pytest.mark.parametrize("word", ["Amanda", "balloons", "farmhouse"])
def test_the_filler_takes_the_word_and_leaves_its_neighbours(model, voices, word, has_network):
    aligner = model.aligner if has_network else Aligner(model.aligner.phonemes, None)
    known, gapped = (
        label(aligner, voices.samples(NAME), model.language.transcribe_loosely(text))
        for text in (TEXT, TEXT.replace(word, "zorblat"))
    )
    for one, other in zip(known.words, gapped.words, strict=True):
        assert (other.start, other.end) == pytest.approx((one.start, one.end), abs=0.15)
    frames = gapped.alignment.frames_of(TEXT.split().index(word))
    assert not (gapped.in_words | gapped.voice_frames | gapped.alignment.is_known)[frames].any()


def test_a_prompt_may_have_none_and_a_transcript_only_a_few(model):
    with pytest.raises(TpsvError, match="zorblats"):
        model.language.transcribe(GAPPED)
    with pytest.raises(TpsvError, match="zorblat, quuxed"):
        model.language.transcribe_loosely("the zorblat quuxed it")


def test_a_study_gets_the_phonemes_of_the_other_words(model, voices):
    def labels(text):
        return [p.label for p in Segmenter(model).segment(take(voices, text), Role.TEST).phones]

    assert " ".join(labels(GAPPED)) == " ".join(labels(TEXT)).replace("B AH L UW N Z ", "")
    with pytest.raises(TpsvError, match="does not match"):
        labels("My brother found a good zorblat showing the way")


@pytest.mark.slow
def test_a_textgrid_has_the_word_and_spn_for_its_phonemes(model, voices, tmp_path):
    jobs = {tmp_path / "take.TextGrid": [take(voices, GAPPED)]}
    [(path, grid)] = make_textgrids(model, jobs, pytest.fail, no_progress)
    path.write_text(grid, "utf-8")
    assert [word.label for word in read_words(path)] == GAPPED.split()
    assert grid.count('"spn"') == 1


def test_training_keeps_the_transcript_and_names_the_word(model, voices):
    found = survey(model.language, [take(voices, GAPPED)], no_progress)
    assert [each.utterance.text for each in found.speech] == [GAPPED]
    assert [each.what for each in found.problems] == [
        "Not in the lexicon: zorblats. The rest was used."
    ]
    assert mistranscribed(model.aligner, model.language, found.speech, no_progress) == []
    words = Vocabulary.of(model.language, found.speech).prompt_words()
    assert "yellow" in words and "zorblats" not in words


def test_a_flat_start_leaves_the_word_unlabelled(model, voices):
    phonemes = model.aligner.phonemes
    inventory = Inventory(phonemes.front_end, phonemes.symbols, phonemes.silence)
    transcript = model.language.transcribe_loosely(GAPPED)
    labels = flat_labels(inventory, analyse(voices.samples(NAME)), transcript)
    gap = np.flatnonzero(labels == UNLABELLED) / len(labels)
    assert labels.min() == UNLABELLED and 0.35 < gap.min() < gap.max() < 0.65

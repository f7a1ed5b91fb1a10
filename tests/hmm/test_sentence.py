import itertools

import numpy as np
import pytest

from tpsv.hmm import sentence
from tpsv.hmm.phonemes import Position
from tpsv.hmm.sentence import sentence_hmm
from tpsv.scoring.utterance import AlignedUtterance, analyse_utterance
from tpsv.text.transcript import Token, Word


def word(*pronunciations):
    return Word("w", tuple(tuple(sounds.split()) for sounds in pronunciations))


def state_sequences(hmm):
    def ending_at(node):
        if node in hmm.graph.starts:
            yield (int(hmm.states[node]),)
        for source in hmm.graph.sources[node]:
            yield from ((*path, int(hmm.states[node])) for path in ending_at(source))

    return {path for end in hmm.graph.ends for path in ending_at(end)}


def spelled_out(models, words, pauses):
    """The states of one way to say it, looked up one triphone at a time."""
    sounds = [(models.silence, Position.ALONE)] * pauses[0]
    for symbols, pause in zip(words, pauses[1:], strict=True):
        inside = [Position.INSIDE] * (len(symbols) - 2)
        places = [Position.FIRST, *inside, Position.LAST] if symbols[1:] else [Position.ALONE]
        sounds += zip(map(models.index.get, symbols), places, strict=True)
        sounds += [(models.silence, Position.ALONE)] * pause
    around = [models.silence, *(phoneme for phoneme, _ in sounds), models.silence]
    return tuple(
        state
        for at, (phoneme, place) in enumerate(sounds)
        for state in models.context_states[place, phoneme, around[at], around[at + 2]].tolist()
    )


@pytest.mark.parametrize(
    "tokens",
    [
        [[[word("AH", "EY")]]],
        [[[word("DH AH", "DH IY")]], [[word("AH", "EY")]], [[word("K AE T")]]],
        [[[word("T EH N")], [word("W AH N"), word("OW", "Z IH R OW")]], [[word("M AO R")]]],
    ],
)
def test_holds_every_way_to_say_the_words_and_no_other(model, tokens):
    models = model.aligner.phonemes
    expected = set()
    for readings in itertools.product(*tokens):
        words = [each.pronunciations for reading in readings for each in reading]
        for chosen in itertools.product(*words):
            for pauses in itertools.product((0, 1), repeat=len(chosen) + 1):
                expected.add(spelled_out(models, chosen, pauses))
    transcript = tuple(Token("t", tuple(map(tuple, readings))) for readings in tokens)
    assert state_sequences(sentence_hmm(models, transcript)) == expected


@pytest.mark.slow
def test_an_outline_narrows_the_search_and_finds_the_same_path(model, voices, monkeypatch):
    names = ["ljspeech-enrol-01", "ljspeech-digits", "ljspeech-enrol-02"] * 2
    samples = np.concatenate([*map(voices.samples, names)])
    text = " ".join(map(voices.text, names)).replace("4 8 1 5 9 2 0 7", "4815 9207")
    transcript = model.language.transcribe(text)
    [whole] = analyse_utterance(model.aligner, samples, [transcript])
    monkeypatch.setattr(sentence, "_LARGE_NODES", 0)
    [narrowed] = analyse_utterance(model.aligner, samples, [transcript])
    assert (
        whole.hmm.outline is None and len(narrowed.hmm.outline.states) < len(whole.hmm.states) / 2
    )
    assert np.array_equal(narrowed.alignment.nodes, whole.alignment.nodes)
    [too_short] = analyse_utterance(model.aligner, samples[:32000], [transcript])
    assert not isinstance(too_short, AlignedUtterance)

"""Models that borrow English phonemes. Synthetic French shows that they work, not how well."""

import json
import shutil
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from joblib import parallel_config

from tests.french import WORDS, fails_by_voice_alone, speak
from tpsv import TpsvError, Verifier
from tpsv.cli.main import run
from tpsv.model.model import DEFAULT_MODEL, NEURAL_MODEL, load_model
from tpsv.reports.training.report import closing_lines, tables
from tpsv.training.borrowed import adapt
from tpsv.training.borrowed.choice import Margins, Passes, caution_to_beat
from tpsv.training.borrowed.plan import plan_for
from tpsv.training.recipe import read_recipe
from tpsv.training.request import Request
from tpsv.training.result import Way
from tpsv.training.train import train_model

SPANISH = {
    **{"cero": "ˈθeɾo", "uno": "ˈuno", "dos": "dos", "tres": "tɾes", "cuatro": "ˈkwatɾo"},
    **{"cinco": "ˈθiŋko", "seis": "sejs", "siete": "ˈsjete", "ocho": "ˈot͡ʃo", "nueve": "ˈnweβe"},
}
DIGITS = " ".join(SPANISH)
SYLLABLES = ["pa", "ʃi", "mu", "lɔ", "kɛ", "sʊ", "nɪ", "fæ"]
MADE_UP = {f"w{a}{b}": a + b for a, b in product(SYLLABLES, repeat=2)}
TINY = """
conditions = ["telephone"]
sizes = { adaptation_steps = 5, steps = 20, hidden = [16], copies = 1, phoneme_gaussians = 3 }
"""


def request_for(folder, words, **options):
    """The lexicon is as ipa-dict writes one."""
    lines = (f"{word}\t/{ipa}/\n" for word, ipa in words.items())
    (folder / "ipa.txt").write_text("".join(lines), encoding="utf-8")
    options = {"corpora": (), "lexicons": (folder / "ipa.txt",), "out": folder / "model"} | options
    return Request(recipe=read_recipe(), **options)


def printed(request):
    return " ".join(closing_lines(train_model(request), request.out))


def test_a_lexicon_alone_makes_a_model_with_no_arrays_and_the_shipped_gates(tmp_path, model):
    request = request_for(tmp_path, SPANISH | MADE_UP, digits=DIGITS)
    assert "borrows the nearest English phonemes" in printed(request)
    made = load_model(request.out)
    assert {path.name for path in request.out.iterdir()} == {"model.json", "language"}
    assert made.calibration == model.calibration and made.language.prompt_bits >= 36
    assert set(made.language.sentence().lower().split()) <= {*SPANISH, *MADE_UP}
    assert made.language.transcribe("8")[0].readings[0][0].spelling == "ocho"
    assert made.language.digits(4)


def test_it_keeps_the_embedding_of_a_built_in_base(tmp_path):
    neural = load_model(NEURAL_MODEL)
    train_model(request_for(tmp_path, SPANISH, base=neural))
    made = load_model(tmp_path / "model")
    assert made.onnx_embedding == neural.onnx_embedding and made.calibration == neural.calibration
    assert made.language.prompt_bits >= 36


def test_it_follows_a_new_default_model_and_its_voiceprints_are_rebuilt(tmp_path, monkeypatch):
    train_model(request_for(tmp_path, SPANISH))
    before = load_model(tmp_path / "model").voiceprint_id
    newer = json.loads((DEFAULT_MODEL / "model.json").read_bytes()) | {"digest": "newer"}
    newer["constants"] |= {"softening": 0.123, "network_input_scale": 7.0}
    (tmp_path / "model.json").write_text(json.dumps(newer))
    shutil.copy(DEFAULT_MODEL / "detector.npz", tmp_path)
    monkeypatch.setattr("tpsv.model.model.DEFAULT_MODEL", tmp_path)
    monkeypatch.setattr(load_model, "__defaults__", (tmp_path, *load_model.__defaults__[1:]))
    after = load_model(tmp_path / "model")
    constants = after.description.constants
    assert after.voiceprint_id != before
    assert (constants.softening, constants.network_input_scale) == (0.123, 7.0)


def test_prompts_leave_out_names_and_words_that_borrowing_brings_close(tmp_path):
    close = {"qatal": "qatal", "katal": "kʰatal", "katals": "katals", "Madrid": "madɾid"}
    train_model(request_for(tmp_path, MADE_UP | close | {"maßkrug": "maskʁuk", "a.b": "abedo"}))
    words = set(load_model(tmp_path / "model").language.grammar.slots["{word}"])
    assert len(words & close.keys()) == 1 and words.isdisjoint({"Madrid", "a.b"})
    assert "maßkrug" in words


def test_prompt_words_that_sound_alike_are_named(tmp_path):
    words = MADE_UP | {"qal": "qal", "kal": "kʰal"}
    (tmp_path / "words.txt").write_text("\n".join(words), encoding="utf-8")
    request = request_for(tmp_path, words, prompts=tmp_path / "words.txt")
    assert "Pairs: 1, such as qal and kal" in printed(request)


def test_a_few_lines_that_are_not_ipa_are_left_out_and_listed(tmp_path):
    request = request_for(tmp_path, MADE_UP | {"odd": "Q@d"})
    assert "ipa.txt, line 65: 'Q' in 'odd' is not" in printed(request)
    assert not load_model(request.out).language.lexicon().pronunciations("odd")


@pytest.mark.parametrize(
    ("words", "options", "named"),
    [
        (SPANISH | {"dos": "d@s"}, {}, "line 3: '@' in 'dos'.*need a corpus"),
        (SPANISH, {"digits": "uno dos"}, "ten words"),
        (SPANISH, {"digits": DIGITS.replace("uno", "uno|una")}, "lexicon: una"),
        (SPANISH | {"tres": "d̪oːs"}, {"digits": DIGITS}, "dos and tres sound alike"),
        ({"sí": "si", "no": "no"}, {}, "2 words"),
        (SPANISH, {"from_scratch": True}, "Give a corpus"),
    ],
)
def test_what_cannot_make_a_safe_model_is_refused(tmp_path, words, options, named):
    with pytest.raises(TpsvError, match=named):
        train_model(request_for(tmp_path, words, **options))
    assert not (tmp_path / "model").exists()


def test_with_a_corpus_only_what_is_surely_ipa_is_borrowed(tmp_path, model):
    for words, options, borrows in [
        (SPANISH, {}, True),
        (SPANISH, {"base": model}, True),
        (SPANISH, {"tier": "phones"}, False),
        ({"shi": "shi", "zhong": "zhong"}, {}, False),
        ({"le": "l@", "chat": "Sa"}, {}, False),
    ]:
        request = request_for(tmp_path, words, corpora=(tmp_path,), **options)
        assert plan_for(request).borrows == borrows


@pytest.mark.parametrize(
    ("genuine", "replay", "near", "caution"),
    [
        ([5] * 95, [], [5] * 10, 0.0),
        ([5] * 80, [], [], 0.0),
        ([5] * 95, [0.1], [], 0.25),
        ([5] * 95, [], [0.6] * 11, 0.75),
        ([5] * 83, [], [5] * 10, None),
        ([5] * 79, [], [], None),
        ([5] * 100, [5], [], None),
        ([0.5] * 100, [], [0.6] * 11, None),
    ],
)
def test_a_rival_must_be_clearly_better_and_no_worse_in_any_kind(genuine, replay, near, caution):
    kinds = (np.array([*own, *[-1] * (100 - len(own))]) for own in (genuine, replay, near))
    assert caution_to_beat(Passes(80, 0, 10), Margins(tuple(kinds))) == caution


@pytest.mark.slow
def test_a_model_with_no_corpus_enrols_and_verifies(french, tmp_path):
    out = tmp_path / "french"
    assert run(["train", "--lexicon", str(french / "french.dict"), "--out", str(out)]) == 0
    texts = [" ".join(WORDS[start::12]) for start in range(6)]
    *takes, answer = (speak(tmp_path / f"{n}.wav", "steph", text) for n, text in enumerate(texts))
    with Verifier(model=out) as verifier:
        verifier.enroll("Zoé", takes, texts[:-1])
        assert set(verifier.prompt("Zoé").lower().split()) < set(WORDS)
        impostor = speak(tmp_path / "impostor.wav", "Annie", texts[-1])
        assert fails_by_voice_alone(verifier.verify("Zoé", impostor, texts[-1]))
        assert verifier.verify("Zoé", answer, texts[0]).reason == "wrong_text"
        assert verifier.verify("Zoé", answer, texts[-1]).accepted


@pytest.fixture(scope="module")
def small(tmp_path_factory, french):
    """A request with four speakers, of whom two have enough speech to be held apart."""
    folder = tmp_path_factory.mktemp("small")
    for voice, count in {"m1": 6, "m2": 6, "f1": 4, "f2": 4}.items():
        for start in range(count):
            text = " ".join(WORDS[start::11])
            path = speak(folder / "corpus" / voice / f"{start}.wav", voice, text)
            path.with_suffix(".txt").write_text(text, encoding="utf-8")
    (folder / "tiny.toml").write_text(TINY)
    recipe = read_recipe(folder / "tiny.toml")
    with parallel_config("sequential"):
        yield Request((folder / "corpus",), folder, recipe, (french / "french.dict",))


@pytest.mark.slow
def test_training_that_harms_is_not_kept(small, tmp_path, model, monkeypatch):
    def ruined(run, aligner, speech):
        *hidden, last = aligner.network.layers
        return replace(aligner.network, layers=(*hidden, np.roll(last, 3, axis=1)))

    monkeypatch.setattr(adapt, "adapt_network", ruined)
    monkeypatch.setattr(adapt, "HOURS_FROM_SCRATCH", 0)
    trained = train_model(replace(small, out=tmp_path))
    assert [each.way for each in trained.tried] == [Way.BORROWED, Way.ADAPTED, Way.FROM_SCRATCH]
    assert trained.way == Way.BORROWED and len(list(tables(trained))) == 2
    assert "not clearly better" in " ".join(closing_lines(trained, tmp_path))
    assert (
        not list(tmp_path.rglob("*.npz")) and load_model(tmp_path).calibration == model.calibration
    )


@pytest.mark.slow
def test_an_adapted_network_that_wins_is_kept_with_its_gate(small, tmp_path, model, monkeypatch):
    monkeypatch.setattr(adapt, "caution_to_beat", lambda *_: 0.25)
    train_model(replace(small, corpora=(), out=tmp_path / "first"))
    base = load_model(tmp_path / "first")
    trained = train_model(replace(small, out=tmp_path / "second", lexicons=(), base=base))
    train_model(
        replace(small, corpora=(), out=tmp_path / "third", base=load_model(tmp_path / "second"))
    )
    shutil.rmtree(tmp_path / "second")

    made = load_model(tmp_path / "third")
    assert trained.way == Way.ADAPTED and made.language.grammar == base.language.grammar
    assert [path.name for path in made.folder.glob("*.npz")] == ["network.npz"]
    assert not np.array_equal(made.aligner.network.layers[0], model.aligner.network.layers[0])
    assert made.text_calibration.threshold == model.text_calibration.threshold + 0.25
    assert made.description.trained_on[0].speakers == ("f1", "f2")
    assert made.language.settings.borrowed["ʃ"] == "SH"

"""No store gives a higher score than an empty one."""

import math
from dataclasses import astuple, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.cohort.speech import aligned, enrolled
from tpsv.audio.spectrogram import Band
from tpsv.cohort.demo_voices import VOICES
from tpsv.cohort.lead import Cosines, embedding_level, leads, supervector_level
from tpsv.cohort.references import Reference, ReferencePool
from tpsv.engine.voice import measure_voice
from tpsv.scoring.voice.embedding import embedding_of, unit
from tpsv.scoring.voice.supervector import EnrolledSupervector

COSINE = st.floats(-1, 1)
REFERENCES = st.lists(COSINE, max_size=30).map(np.array)
COSINES = st.builds(Cosines, COSINE, st.floats(0.1, 1), COSINE, REFERENCES)
TERM = st.floats(-10, 10)
ROUNDING = 1e-6


def test_the_leads_can_be_worked_out_by_hand():
    # Of the ten best places, two references win the embedding's and one the supervector's.
    embedding = Cosines(0.7, 0.8, 0.2, np.array([0.95, 0.1, 0.95, 0.4]))
    supervector = Cosines(0.42, 0.6, 0.1, np.array([0.32, 0.11, -0.5, 0]))
    assert embedding_level(embedding) == pytest.approx((8 * 0.3 + 2 * 0.8) / 10)
    assert supervector_level(supervector) == pytest.approx((9 * 0.1 + 0.3) / 10)
    found = leads(embedding, supervector, speaker_term=2, matched_speaker_term=1)
    assert astuple(found) == pytest.approx((0.3 / 0.6 * 0.7 / 0.5, 0.3 / 0.5, 1 / 0.5))
    assert leads(embedding, supervector, 50, 1).speaker_term_lead == 3
    # Takes that have nothing in common do not make every voice pass.
    mixed = replace(embedding, consistency=0)
    assert leads(mixed, supervector, 2, 1).embedding_lead == pytest.approx(0.3 / 0.6 * 0.7 / 0.35)


@pytest.mark.slow
@settings(max_examples=200)
@given(COSINES, COSINES, TERM, TERM, st.integers(0, 30))
def test_more_references_never_raise_a_lead(embedding, supervector, own, matched, n):
    def with_first(count):
        both = (replace(c, references=c.references[:count]) for c in (embedding, supervector))
        return np.array(astuple(leads(*both, own, matched)))

    assert np.isfinite(with_first(None)).all()
    assert (with_first(None) <= with_first(n) + ROUNDING).all()
    assert (with_first(n) <= with_first(0) + ROUNDING).all()


@given(st.floats(0, 0.8))
def test_an_answer_that_is_as_like_ten_others_has_next_to_no_lead(cosine):
    alike = Cosines(cosine, 1, 0, np.full(10, cosine))
    assert cosine - embedding_level(alike) <= 0.15 + ROUNDING
    assert cosine - supervector_level(alike) <= 0.02 + ROUNDING


@pytest.mark.parametrize("place", range(10))
def test_an_input_that_is_not_a_number_gives_no_score(model, place):
    given = [0.9, 0.9, 0.1, 0.2, 0.5, 0.6, 0.1, 0.1, 3.0, 1.0]
    given[place] = math.nan
    both = (Cosines(*given[n : n + 3], np.array([given[n + 3], *[0.9] * 12])) for n in (0, 4))
    measures = vars(leads(*both, *given[8:]))
    for regression in model.voice_calibration.regressions.values():
        assert math.isnan(regression(measures))


@pytest.fixture(scope="module")
def people(model, voices):
    takes = {v: [aligned(model, voices, f"{v}-enrol-0{n}") for n in (1, 2)] for v in VOICES}
    return {voice: enrolled(model, own) for voice, own in takes.items()}


@pytest.fixture(scope="module")
def answers(model, voices):
    return {voice: aligned(model, voices, f"{voice}-prompt-3") for voice in VOICES}


def score(model, answer, voice, others=()):
    pool = ReferencePool.of([(str(number), each) for number, each in enumerate(others)])
    return measure_voice(model, Band.WIDE, answer, voice, pool.for_speaker(voice, ())).score(model)


@pytest.mark.slow
@given(*[st.sampled_from(VOICES)] * 2, st.lists(st.sampled_from(VOICES), max_size=14))
def test_no_store_of_real_voices_raises_a_score(model, people, answers, claimed, speaking, store):
    claim = model, answers[speaking], people[claimed]
    among = score(*claim, [Reference.of(people[voice]) for voice in store])
    assert among <= score(*claim) + ROUNDING


@given(*[st.sampled_from(VOICES)] * 2, st.integers(0, 2**32), st.integers(1, 30), COSINE, COSINE)
def test_no_store_of_made_up_voices_raises_a_score(
    model, people, answers, claimed, speaking, seed, count, like_answer, like_claimed
):
    """They may be like or unlike the answer and the speaker, and of any reliability."""
    answer, voice, random = answers[speaking], people[claimed], np.random.default_rng(seed)

    def mixed(heard, own):
        noise = random.random() * unit(random.normal(size=len(own)))
        return unit(like_answer * heard + like_claimed * own + noise)

    embedding = embedding_of(model.embedder, answer, Band.WIDE)
    vector = model.supervector_scorer(Band.WIDE).supervector(answer)
    others = [
        Reference(
            mixed(embedding, voice.embedding.vector),
            EnrolledSupervector(mixed(vector, voice.supervector.vector), *random.random(2)),
        )
        for _ in range(count)
    ]
    assert score(model, answer, voice, others) <= score(model, answer, voice) + ROUNDING


def test_an_impostor_scores_less_when_people_like_them_are_enrolled(model, people, answers):
    claim = model, answers["cori"], people["ljspeech"]
    assert score(*claim, [Reference.of(people["cori"])] * 10) < score(*claim) - 1


@pytest.mark.slow
@pytest.mark.parametrize("names", [2, 3])
def test_a_person_with_more_names_scores_as_with_one(model, voices, people, answers, names):
    claim = model, answers["ljspeech"], people["ljspeech"]
    strangers = [Reference.of(people[voice]) for voice in ("cori", "john")]
    pairs = [(3, 4), (5, 6)][: names - 1]
    takes = ([aligned(model, voices, f"ljspeech-enrol-0{n}") for n in pair] for pair in pairs)
    aliases = [Reference.of(enrolled(model, own)) for own in takes]
    assert score(*claim, aliases + strangers) == pytest.approx(score(*claim, strangers), abs=1e-4)


@pytest.mark.parametrize("part", ["offsets", "embedding", "matched_supervector"])
def test_a_voiceprint_that_is_not_a_number_gives_no_score(model, people, answers, part):
    voice = people["john"]
    own = getattr(voice, part)
    own = replace(own, vector=own.vector * np.nan) if part == "embedding" else own * np.nan
    damaged = replace(voice, **{part: own})
    assert math.isnan(score(model, answers["john"], damaged, [Reference.of(people["cori"])]))

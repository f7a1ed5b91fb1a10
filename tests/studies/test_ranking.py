from itertools import combinations

import numpy as np
import pytest
from scipy.signal import freqz

from tpsv.audio.features import power_spectra
from tpsv.audio.spectrogram import Band
from tpsv.studies.ranking import cepstra, checks, paper
from tpsv.studies.ranking.individuality import identification_rates, individuality
from tpsv.studies.ranking.tokens import WHOLE, Tokens, TokenTimes, View, frames_at
from tpsv.studies.ranking.trials import Estimate, PhonemeTrials
from tpsv.studies.segments import Phone
from tpsv.text.language import ENGLISH
from tpsv.text.phonemes import read_phonemes


def trials(phoneme, strengths, tokens=60, seed=0):
    """Speaker n's genuine scores lie `strengths[n]` deviations above the impostors'."""
    speakers = np.arange(len(strengths))
    spoken_by = speakers.repeat(tokens)
    scores = np.random.default_rng(seed).normal(size=(len(spoken_by), len(speakers)))
    scores[np.arange(len(spoken_by)), spoken_by] += np.array(strengths)[spoken_by]
    return PhonemeTrials(
        phoneme, speakers, spoken_by, (TokenTimes("", 0, 1),) * len(spoken_by), scores
    )


def test_binomial_limits_are_those_of_table_1():
    limits = [round(estimate.ci95, 1) for estimate in paper.GROUPS.values()]
    assert limits == [2.5, 1.2, 1.9, 5.7, 3.0, 1.7]


def test_every_row_of_table_2_bears_out_its_printed_limits():
    lines = (ENGLISH / "eatock-mason.tsv").read_text("utf-8").splitlines()[1:]
    assert len(lines) == 35
    for *_, tests, eer, limit in (line.split("\t") for line in lines):
        assert Estimate(float(eer), int(tests)).ci95 == pytest.approx(float(limit), abs=0.06)
    mapped = paper.paper_phonemes(ENGLISH)
    assert set(mapped) < set(read_phonemes(ENGLISH))
    assert mapped["L"].eer == pytest.approx((289 * 28.4 + 1048 * 33.5) / 1337)


def test_lpc_cepstra_are_those_of_the_filters_poles():
    poles = np.array([0.9 * np.exp(0.5j), 0.9 * np.exp(-0.5j), -0.6])
    response = freqz(3, np.poly(poles), np.linspace(0, np.pi, 257))[1]
    expected = [(poles**n).sum().real / n for n in range(1, 13)]
    np.testing.assert_allclose(cepstra.all_pole_cepstra(abs(response) ** 2), expected, atol=1e-5)


@pytest.mark.parametrize("kind", [cepstra.mel_cepstra, cepstra.lpc_cepstra])
def test_cepstra_ignore_the_level_and_survive_silence(kind):
    power = power_spectra(np.random.default_rng(0).normal(0, 0.1, 1000).astype(np.float32))
    np.testing.assert_allclose(kind(power / 100, Band.WIDE), kind(power, Band.WIDE), atol=1e-3)
    assert np.isfinite(kind(0 * power, Band.NARROW)).all()


def test_short_and_long_phonemes_give_as_many_frames():
    short, long = frames_at([Phone("T", 1.0, 1.03), Phone("AA", 2.0, 2.6)], WHOLE, 1000).tolist()
    assert short == [99, 99, 100, 100, 101, 101]
    assert long == [204, 214, 224, 234, 244, 254]


def test_runs_join_neighbouring_tokens():
    frames = np.arange(5 * 6 * 2.0).reshape(5, 6, 2)
    runs = Tokens(tuple(TokenTimes("", n, n + 1) for n in range(5)), {View.MEL: frames}).in_runs(2)
    assert [place.start for place in runs.places] == [0, 2]
    assert np.array_equal(runs.frames[View.MEL], [np.vstack(frames[:2]), np.vstack(frames[2:4])])


def test_the_sexes_meet_only_impostors_of_their_own():
    # Two normal distributions d apart have an EER of Φ(-d / 2).
    mixed = trials("AA", [2, 2, 2, 1, 1, 1], tokens=1000)
    mixed.scores[np.not_equal.outer(mixed.spoken_by < 3, mixed.speakers < 3)] = -9
    assert checks.compare_sexes([mixed], "fffmmm").eers["AA"] == pytest.approx(
        (15.9, 30.9), abs=1.5
    )


def test_a_check_correlates_the_ranks_of_the_well_tested_phonemes():
    first = {name: Estimate(n, 100) for n, name in enumerate("abcdef")}
    second = {name: Estimate(n**2, 100) for n, name in enumerate("bacde")} | {"f": Estimate(0, 5)}
    assert checks.compare("", ("", first), ("", second)).rank_correlation == pytest.approx(0.9)


def test_identification_rates_count_every_line_up():
    played = trials("AA", [1] * 6, tokens=2)
    expected = [
        np.mean([row[own] > max(impostors) for impostors in combinations(np.delete(row, own), 2)])
        for row, own in zip(played.scores, played.spoken_by, strict=True)
    ]
    np.testing.assert_allclose(identification_rates(played, 3), expected)


def test_a_planted_best_vowel_is_found_for_its_speaker_alone():
    vowels = [trials("AA", [4, 1, 1]), trials("IY", [0, 1, 1], seed=1)]
    found = individuality([*vowels, trials("S", [1, 5, 1])], ["ada", "bo", "cy"], {"AA", "IY"})
    assert (found.vowels["ada"].test.most, found.vowels["ada"].test.least) == (("AA",), ("IY",))
    assert not found.vowels["bo"].test.significant
    assert found.phonemes["bo"].test.most == ("S",)
    assert found.anova.effects["cross"].p_value < 0.01

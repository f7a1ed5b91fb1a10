import csv
import shutil

import numpy as np
import pytest
import soundfile
from joblib import parallel_config
from praatio import textgrid

from tpsv.cli.main import run
from tpsv.evaluation.rates import equal_error_rate

TEXT = "Amanda bought seven yellow balloons outside the peaceful farmhouse"


def call(*arguments):
    return run([str(argument) for argument in arguments])


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.fixture
def in_process():
    """Starting workers takes longer than a small corpus does."""
    with parallel_config("sequential"):
        yield


@pytest.fixture(scope="module")
def labelled(demo, tmp_path_factory):
    """The demo corpus with TextGrids and no transcripts."""
    folder = tmp_path_factory.mktemp("labelled")
    shutil.copytree(demo / "audio", folder / "audio")
    with parallel_config("sequential"):
        assert call("align", demo, "--out", folder) == 0
    lines = [f"{row['speaker']}\t{row['audio']}\n" for row in rows(demo / "corpus.tsv")]
    (folder / "corpus.tsv").write_text("speaker\taudio\n" + "".join(lines))
    return folder


@pytest.mark.slow
def test_align_writes_words_that_begin_where_phonemes_do(labelled):
    grid = textgrid.openTextgrid(str(labelled / "audio" / "john-prompt-1.TextGrid"), False)
    words, phones = (grid.getTier(name).entries for name in ("words", "phones"))
    assert [word.label for word in words] == TEXT.split()
    assert {word.start for word in words} < {phone.start for phone in phones}


def test_align_times_segments_from_the_file_and_keeps_earlier_work(demo, tmp_path, in_process):
    samples, rate = soundfile.read(demo / "audio" / "john-prompt-1.ogg")
    take = np.pad(samples, (0, 6 * rate - len(samples)))
    soundfile.write(tmp_path / "long.wav", np.tile(take, 2), rate)
    (tmp_path / "corpus.csv").write_text(
        f"speaker,audio,text,start,end\nj,long.wav,{TEXT},6,12\nj,long.wav,{TEXT},0,6\n"
    )
    target = tmp_path / "long.TextGrid"
    target.write_text("mended in Praat")
    assert call("align", tmp_path, "--out", tmp_path) == 0
    assert target.read_text() == "mended in Praat"
    assert call("align", tmp_path, "--out", tmp_path, "--replace") == 0
    words = textgrid.openTextgrid(str(target), False).getTier("words").entries
    starts = np.array([word.start for word in words]).reshape(2, -1)
    np.testing.assert_allclose(starts[1] - starts[0], 6, atol=0.03)


def test_check_lists_every_problem_at_once(demo, tmp_path, capsys, in_process):
    for name, number in ("good", 1), ("copy", 1), ("other", 2), ("gridded", 3):
        shutil.copy(demo / "audio" / f"john-prompt-{number}.ogg", tmp_path / f"{name}.ogg")
    (tmp_path / "broken.ogg").write_text("no audio")
    (tmp_path / "gridded.TextGrid").write_text("no grid")
    soundfile.write(tmp_path / "silent.ogg", np.zeros(16000), 16000)
    texts = {"good": TEXT, "copy": TEXT, "other": TEXT, "broken": "zzxqy", "gone": TEXT}
    lines = [f"j,{name}.ogg,{texts.get(name, '')}\n" for name in (*texts, "gridded", "silent")]
    (tmp_path / "corpus.csv").write_text("speaker,audio,text\n" + "".join(lines))
    assert call("corpus", "check", tmp_path, "--listen") == 2
    published = capsys.readouterr()
    causes = ["gone.ogg", "zzxqy", "broken.ogg", "copy of", "not match", "whole TextGrid"]
    for cause in *causes, "no sound", "no transcript":
        assert cause in published.out
    assert "Problems found: 8." in published.err


@pytest.mark.slow
def test_check_passes_a_sound_corpus(labelled, capsys, in_process):
    assert call("corpus", "check", labelled) == 0
    assert "TextGrids: 27" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize("method", ["vq", "mu-g", "hmm"])
def test_the_tokens_table_bears_out_the_ranking(labelled, tmp_path, method, in_process):
    assert call("phonemes", labelled, "--out", tmp_path, "--method", method) == 0
    tokens = rows(tmp_path / "tokens.tsv")
    thin = [row | {row["kind"]: row["name"]} for row in rows(tmp_path / "thin.tsv")]
    for key, name in ("phoneme", "phonemes.tsv"), ("group", "groups.tsv"):
        ranked, unranked = rows(tmp_path / name), [row for row in thin if key in row]
        assert {row[key] for row in ranked + unranked} == {token[key] for token in tokens}
        for row in ranked + unranked:
            assert (int(row["tokens"]) < 50) == (row in unranked)
            own = [token for token in tokens if token[key] == row[key]]
            genuine = [float(token["genuine_score"]) for token in own]
            false = [
                float(score)
                for token in own
                for column, score in token.items()
                if score and column.startswith("vs_") and column != f"vs_{token['speaker']}"
            ]
            eer = 100 * equal_error_rate(np.array(genuine), np.array(false))
            assert (float(row["eer"]), int(row["tokens"])) == (round(eer, 3), len(own))
    vowels = next(row for row in rows(tmp_path / "groups.tsv") if row["group"] == "vowels")
    assert float(vowels["eer"]) < 30
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "The corpora differ" in page
    best, opening = rows(tmp_path / "groups.tsv")[0], page[: page.index("<svg")]
    assert f"The {best['group']} tell speakers apart best" in opening
    assert "No two phonemes have the 50 tests" in opening
    assert "3 (cori, john, ljspeech)" in page
    assert page.index(">stops</td>") < page.index(">affricates (thin)</td>")


@pytest.mark.slow
def test_an_unusable_corpus_is_refused_with_its_cause(labelled, tmp_path, capsys, in_process):
    assert call("phonemes", labelled, "--out", tmp_path, "--tier", "segments") == 2
    assert "no tier named 'segments'" in capsys.readouterr().err


@pytest.mark.slow
def test_real_speech_bears_out_eatock_and_mason(speech, tmp_path):
    assert call("phonemes", speech / "libri-dev" / "corpus.tsv", "--out", tmp_path) == 0
    groups = {row["group"]: row for row in rows(tmp_path / "groups.tsv")}
    assert set(groups) >= {"vowels", "nasals", "approximants", "fricatives", "stops"}
    for good in "nasals", "vowels":
        assert float(groups[good]["bootstrap_high"]) < float(groups["stops"]["bootstrap_low"])
        assert float(groups[good]["eer"]) < float(groups["fricatives"]["eer"])
    phonemes = {row["phoneme"]: float(row["eer"]) for row in rows(tmp_path / "phonemes.tsv")}
    assert len(phonemes) >= 35
    assert phonemes["S"] < min(phonemes[stop] for stop in "PTKBD")
    checks = {row["check"]: row for row in rows(tmp_path / "checks.tsv")}
    assert float(checks.pop("table 2")["rank_correlation"]) > 0.5
    assert all(float(row["rank_correlation"]) > 0.6 for row in checks.values())
    for worse_second in "smaller codebook", "training", "part of the phoneme":
        assert float(checks[worse_second]["first_eer"]) < float(checks[worse_second]["second_eer"])

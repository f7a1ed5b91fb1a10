from contextlib import suppress
from unicodedata import normalize

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from tpsv.corpus.folders import sidecar_text
from tpsv.corpus.reader import read_corpus
from tpsv.corpus.records import Utterance
from tpsv.errors import TpsvError


def lay_out(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, "utf-8")


def assert_problems(corpus, *parts):
    assert len(corpus.problems) == len(parts)
    for part in parts:
        assert any(part in str(problem) for problem in corpus.problems), part


def test_a_table(tmp_path):
    table = "speaker;audio;text;sex;session;start;end\nb;x\\2.wav;;;;1,5;2\nb;1.wav;hi;M;s1\n"
    lay_out(tmp_path, {"corpus.tsv": table, "1.wav": "", "x/2.wav": ""})
    for path in (tmp_path, tmp_path / "corpus.tsv"):
        assert read_corpus(path).utterances == (
            Utterance("1", "b", tmp_path / "1.wav", "hi", "m", "s1"),
            Utterance("x/2-000001500", "b", tmp_path / "x/2.wav", None, "m", None, 1.5, 2),
        )


def test_a_tables_problems_are_gathered(tmp_path):
    rows = "a,1.wav,f\nb,./1.wav\na,2.wav,m\nc,2.wav,1\nc,3.wav\n,2.wav\nc,2.wav,,nan\n"
    lay_out(tmp_path, {"corpus.csv": "speaker,audio,sex,start\n" + rows, "1.wav": "", "2.wav": ""})
    corpus = read_corpus(tmp_path)
    assert [utterance.id for utterance in corpus.utterances] == ["1"]
    assert_problems(
        corpus, "twice", "4: speaker a", "5: the sex", "3.wav", "7: no speaker", "8: the times"
    )


def test_a_folder_of_speakers(tmp_path):
    audio = ["Zoë B/day 1/a.b.WAV", "007/01-05-2024.mp3", "007/._x.mp3", ".git/x.wav", "stray.wav"]
    lay_out(tmp_path, dict.fromkeys(audio, "") | {"Zoë B/day 1/a.b.lab": "one\r\n two\n"})
    (tmp_path / "007/loop").symlink_to(tmp_path)
    (tmp_path / "007/gone.wav").symlink_to(tmp_path / "nowhere")
    corpus = read_corpus(tmp_path)
    assert corpus.utterances == (
        Utterance("007/01-05-2024", "007", tmp_path / audio[1]),
        Utterance("Zoë B/day 1/a.b", "Zoë B", tmp_path / audio[0], "one two", None, "day 1"),
    )
    assert_problems(corpus, "stray.wav", "gone.wav")


def test_sidecars(tmp_path):
    lay_out(tmp_path, {"a.txt": "\ufeffcafé", "a.lab": "other", "b.txt": " \n"})
    texts = [sidecar_text(tmp_path / f"{name}.wav") for name in "abc"]
    assert texts == ["café", None, None]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("0 2500000 open\n2500000 7000000 sesame\n", "open sesame"),
        ("0,000000\t0,500000\topen\n0,500000\t0,600000\t\n0,600000\t1,200000\t4", "open 4"),
        ("0 6.25e-05 open\n6.25e-05 1 sesame\n1 2.5 4", "open sesame 4"),
        ("0.00E+00\t5.00E-01\topen", "open"),
        ("0,0.5,open\n0.5,1,sesame\n,,\n", "open sesame"),
        ('"0,000000","0,500000","open, please"', "open, please"),
        ("0;0,5;open;\n0,5;2;4;", "open 4"),
        ("0,2500000,open", "open"),
        *((text, text) for text in ["4,8,1", "1,200,000 people", "1.5 2.5 metres", "4; 8; one"]),
        ("0 46797 Open sesame.", "Open sesame."),
        *((text, text) for text in ["4 8 one", "12 48151 Main Street", "4 815162", "1 234567 8"]),
    ],
)
def test_a_label_files_times_are_dropped_and_spoken_numbers_kept(tmp_path, text, words):
    lay_out(tmp_path, {"a.lab": text})
    assert sidecar_text(tmp_path / "a.wav") == words


def test_a_label_file_with_an_untimed_line_is_refused(tmp_path):
    lay_out(tmp_path, {"a.lab": "My labels\n0.000\t0.500\topen"})
    with pytest.raises(TpsvError, match="not on 'My labels'"):
        sidecar_text(tmp_path / "a.wav")


@pytest.mark.parametrize(("on_disk", "typed"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_accents_and_spaces_that_look_alike_are_alike(tmp_path, on_disk, typed):
    audio = normalize(on_disk, "Zoë B/é.wav")
    table = normalize(typed, "speaker,audio\nZoë\u00a0B,Zoë B/é.wav")
    kaldi = {"k/wav.scp": normalize(typed, "é Zoë B/é.wav"), "k/utt2spk": "é Zoë B"}
    lay_out(tmp_path, {audio: "", "list.csv": table} | kaldi)
    for layout in "", "list.csv", "k":
        [utterance] = read_corpus(tmp_path / layout).utterances
        assert utterance.speaker == "Zoë B"
        assert utterance.path.samefile(tmp_path / audio)


def test_paths_are_absolute_for_workers_in_other_folders(tmp_path, monkeypatch):
    files = {"k/wav.scp": "u a/1.wav", "k/utt2spk": "u a", "t.csv": "speaker,audio\na,a/1.wav"}
    lay_out(tmp_path, files | {"a/1.wav": ""})
    monkeypatch.chdir(tmp_path)
    for layout in ".", "t.csv", "k":
        assert read_corpus(layout).utterances[0].path == tmp_path / "a/1.wav"


def test_librispeech(tmp_path):
    nested, flat = "dev/84/12/84-12-0000.flac", "flat/19-7-0003.flac"
    files = {
        "SPEAKERS.TXT": ";ID |SEX| NAME\n19 | M | a\n84  | F | |b|\n",
        "dev/84/12/84-12.trans.txt": "84-12-0000 GO ON\n",
    }
    lay_out(tmp_path, files | {nested: "", flat: "", "flat/odd.flac": ""})
    assert read_corpus(tmp_path / "dev").utterances == (
        Utterance("84-12-0000", "84", tmp_path / nested, "GO ON", "f", "12"),
    )
    corpus = read_corpus(tmp_path / "flat")
    assert corpus.utterances == (Utterance("19-7-0003", "19", tmp_path / flat, None, "m", "7"),)
    assert_problems(corpus, "odd.flac")


def test_kaldi_with_paths_from_the_parent(tmp_path):
    files = {"wav.scp": "u\tWAVE/a b.WAV\n", "utt2spk": "u 01\n", "spk2gender": "01 f\n"}
    lay_out(tmp_path / "train", files | {"text": "u\tWE CALL\r\n", "../WAVE/a b.WAV": ""})
    assert read_corpus(tmp_path / "train").utterances == (
        Utterance("u", "01", tmp_path / "WAVE/a b.WAV", "WE CALL", "f"),
    )


def test_kaldi_segments(tmp_path):
    pcm = np.random.default_rng(0).integers(-9999, 9999, 80000).astype(np.int16)
    soundfile.write(tmp_path / "r.flac", pcm, 16000)
    files = {"wav.scp": "r r.flac", "utt2spk": "a x\nb y", "segments": "b r 4 -1\na r 2.01 3.5"}
    lay_out(tmp_path, files)
    utterances = read_corpus(tmp_path).utterances
    for utterance, part in zip(utterances, [pcm[32160:56000], pcm[64000:]], strict=True):
        assert utterance.session == "r"
        np.testing.assert_allclose(utterance.load() * 32768, part - part.mean(), atol=0.01)


def test_the_fifth_field_of_kaldi_segments_is_the_channel(tmp_path):
    pcm = np.random.default_rng(0).integers(-9999, 9999, (16000, 2)).astype(np.int16)
    soundfile.write(tmp_path / "call.wav", pcm, 16000)
    segments = "a r 0 1 0\nb r 0 1 1\nc r 0 -1 B\nd r 0 1 2\ne r 0 1 left"
    speakers = "a x\nb y\nc y\nd z\ne z"
    lay_out(tmp_path, {"wav.scp": "r call.wav", "utt2spk": speakers, "segments": segments})
    corpus = read_corpus(tmp_path)
    *sides, absent = corpus.utterances
    for utterance, side in zip(sides, pcm.T[[0, 1, 1]], strict=True):
        np.testing.assert_allclose(utterance.load() * 32768, side - side.mean(), atol=0.01)
    with pytest.raises(TpsvError, match="no channel 2"):
        absent.load()
    assert_problems(corpus, "5: the channel")


@pytest.mark.parametrize("root", ["", "TRAIN", "TRAIN/DR1"])
@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_timit(tmp_path, root, case):
    names = ["TRAIN/DR1/FABC0/SX1.WAV", "TRAIN/DR1/MDEF1/SX1.WAV"]
    lay_out(tmp_path, dict.fromkeys(map(case, names), ""))
    lay_out(tmp_path, {case("TRAIN/DR1/FABC0/SX1.TXT"): "0 46797 Open sesame."})
    found = read_corpus(tmp_path / case(root)).utterances
    assert [(each.speaker, each.sex, each.session, each.text) for each in found] == [
        (case("FABC0"), "f", None, "Open sesame."),
        (case("MDEF1"), "m", None, None),
    ]


@pytest.mark.parametrize("named", ["", "validated.tsv"])
def test_common_voice(tmp_path, named):
    genders = ["female_feminine", "male_masculine", "", "intersex", "do_not_wish_to_say"]
    rows = "".join(f'c{n}\t{n}.mp3\t"Stop, he said\t{sex}\n' for n, sex in enumerate(genders))
    lay_out(tmp_path, {f"clips/{n}.mp3": "" for n in range(5)})
    lay_out(tmp_path, {"validated.tsv": "client_id\tpath\tsentence\tgender\n" + rows})
    assert read_corpus(tmp_path / named).utterances == tuple(
        Utterance(str(n), f"c{n}", tmp_path / f"clips/{n}.mp3", '"Stop, he said', sex)
        for n, sex in enumerate(["f", "m", None, None, None])
    )


def test_kaldi_problems_are_gathered_and_no_command_runs(tmp_path):
    files = {
        "r.wav": "",
        "wav.scp": f"r r.wav\np touch {tmp_path}/ran |\nm missing.wav\nr r.wav\n",
        "segments": "a r 0 1\nb p 0 1\nc r 2 1\nd q 0 1\ne r 1 2\nf r\n",
        "utt2spk": "a x\nb x\nc x\nd x\nf x\n",
        "text": "z hello\n",
        "spk2gender": "x 2\n",
    }
    lay_out(tmp_path, files)
    corpus = read_corpus(tmp_path)
    assert [utterance.id for utterance in corpus.utterances] == ["a"]
    assert not (tmp_path / "ran").exists()
    assert_problems(
        corpus,
        *("never runs", "missing.wav", "r is listed twice", "3: the times", "recording q"),
        *("e has no speaker", "6: not 4", "z has no audio", "the sex"),
    )


@pytest.mark.parametrize(("name", "code"), [("", "no_corpus"), ("missing", "unreadable_file")])
def test_what_is_no_corpus(tmp_path, name, code):
    with pytest.raises(TpsvError) as caught:
        read_corpus(tmp_path / name)
    assert caught.value.code == code


WORDS = st.sampled_from(["a", "r", "r.wav", "0", "1", "-1", "inf", "|", "\0", "x" * 300, "\n"])
LINES = st.lists(WORDS, max_size=9).map(" ".join)


@given(scp=LINES, segments=LINES, speakers=LINES)
def test_any_kaldi_folder_gives_sound_utterances(tmp_path_factory, scp, segments, speakers):
    root = tmp_path_factory.mktemp("kaldi")
    files = {"wav.scp": f"r r.wav\n{scp}", "segments": f"a r {segments}", "r.wav": ""}
    lay_out(root, files | {"utt2spk": f"a {speakers}"})
    corpus = read_corpus(root)
    assert corpus.utterances or corpus.problems
    for utterance in corpus.utterances:
        assert utterance.speaker
        assert utterance.path.is_file()
        assert 0 <= utterance.start < (utterance.end or np.inf)


@given(rows=st.lists(WORDS, max_size=9).map("\t".join))
def test_any_corpus_table_gives_sound_utterances(tmp_path_factory, rows):
    root = tmp_path_factory.mktemp("table")
    lay_out(root, {"corpus.tsv": f"speaker\taudio\tstart\tend\tsex\na\tr.wav\t{rows}", "r.wav": ""})
    corpus = read_corpus(root)
    assert corpus.utterances or corpus.problems
    assert all(0 <= each.start < (each.end or np.inf) for each in corpus.utterances)


@given(text=st.text("09.,a \t\n").map(str.encode) | st.binary())
def test_any_sidecar_gives_one_line_or_a_refusal(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("sidecar") / "a.txt"
    path.write_bytes(text)
    with suppress(TpsvError):
        words = sidecar_text(path.with_suffix(".wav"))
        assert words is None or words.splitlines() == [words]


@pytest.mark.parametrize(
    "header",
    [
        "Speaker;Audio;Transcript;Gender",
        "client_id;path;sentence;gender",
        "Speaker ID;File;text;sex;gender",
    ],
)
def test_a_tables_columns_may_have_their_usual_other_names(tmp_path, header):
    lay_out(tmp_path, {"corpus.csv": f"{header}\nb;1.wav;hi;male_masculine\n{header}", "1.wav": ""})
    corpus = read_corpus(tmp_path)
    assert corpus.utterances == (Utterance("1", "b", tmp_path / "1.wav", "hi", "m"),)
    assert_problems(corpus)

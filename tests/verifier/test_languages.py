"""One store holds every language. The demo's English takes stand in, as untranscribed speech."""

import shutil

import pytest

from tests.enrolments import enrol_once
from tpsv import TpsvError, Verifier
from tpsv.cli.main import run
from tpsv.login.challenges import Challenges
from tpsv.store.records import Consent


@pytest.fixture(scope="module")
def verifier(tmp_path_factory, voices):
    folder = tmp_path_factory.mktemp("languages")
    with Verifier(folder / "db", key_file=folder / "key") as own:
        enrol_once(own, "john", *voices.takes("john"))
        own.enroll("ana", voices.takes("cori")[0], no_text=True, language="es-MX")
        yield own


def is_in(verifier, code, prompt):
    return all(map(verifier.model.speaking(code).language.lexicon().pronunciations, prompt.split()))


@pytest.mark.slow
def test_a_speaker_keeps_their_language_whatever_the_default_is(verifier):
    with Verifier(
        verifier.store.location, key_file=verifier.store.key_file, language="de"
    ) as other:
        assert is_in(other, "de", other.prompt())
        for name, code in ("john", "en"), ("ana", "es"):
            assert other.show(name).language == code
            assert is_in(other, code, other.prompt(name))


@pytest.mark.slow
def test_the_answer_is_judged_and_told_in_the_challenges_language(verifier, voices):
    challenges, audio = Challenges(verifier.answers), voices.path("cori-prompt-1").read_bytes()
    for named, code in (None, "es"), ("FR", "fr"):
        ticket = challenges.issue("ana", None, "shop", language=named).ticket
        result = challenges.answer(ticket, audio)
        assert (ticket.language, result.language, result.accepted) == (code, code, False)
        assert result.message == verifier.model.speaking(code).language.messages[result.reason]


@pytest.mark.slow
def test_a_voice_is_compared_with_everyones(verifier, voices):
    answer = "john-prompt-1"
    assert verifier.verify("john", voices.path(answer), voices.text(answer)).references == 1
    assert verifier.identify(voices.path("cori-prompt-1")).speaker == "ana"


@pytest.mark.slow
def test_an_unknown_language_names_the_choices(verifier):
    for work in lambda: Verifier(language="klingon"), lambda: verifier.prompt("ana", language=""):
        with pytest.raises(TpsvError, match="de, en, es, fr, pt, zh"):
            work()


def test_a_lexicon_that_is_named_for_a_language_adds_to_that_one_alone(tmp_path):
    (tmp_path / "more.es.dict").write_text("zorbo θ o ɾ β o\n", encoding="utf-8")
    (tmp_path / "more.dict").write_text("zibble Z IH B AH L\n")
    model = Verifier(lexicons=[*tmp_path.glob("*.dict")]).model
    for code, known in ("es", ["zorbo"]), ("en", ["zibble"]), ("de", []):
        lexicon = model.speaking(code).language.lexicon()
        assert [*filter(lexicon.pronunciations, ["zorbo", "zibble"])] == known


@pytest.mark.slow
def test_an_import_gives_its_speakers_the_language_and_the_consent(voices, tmp_path):
    (tmp_path / "calls" / "juan").mkdir(parents=True)
    for path in voices.takes("john")[0]:
        shutil.copy(path, tmp_path / "calls" / "juan")
    options = "--language", "es", "--consent", "terms 7", "--consent-time", "2001-09-09T01:46:40"
    assert run(["enroll", "--from", str(tmp_path / "calls"), *options]) == 0
    with Verifier() as verifier:
        report = verifier.show("juan")
    assert (report.language, report.consents) == ("es", (Consent("terms 7", 1e9),))

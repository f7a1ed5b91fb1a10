import pytest

from tests.service.servers import GENUINE, ROOT, ok, running, speech

# The demo says the digits only once.
DIGITS_IN_PAIRS = ROOT / "tests" / "engine" / "grouped" / "audio" / "ljspeech-pairs.ogg"


@pytest.mark.slow
def test_a_login_of_two_challenges_is_accepted_through_the_second_alone(tmp_path):
    config = tmp_path / "policy.toml"
    config.write_text("speaker_threshold = -5\nunsure_above = 100\nmax_failures = 1")
    with running(tmp_path / "db", tmp_path / "key", "--config", str(config)) as server:
        server.enrol("ada")
        first = server.start("challenges", "ada")
        shown = ok(server.as_browser(first, "answer", speech(GENUINE)))
        assert (shown["decision"], shown["message"][:15]) == ("retry", "One more answer")
        second = server.start("challenges", "ada", digits=8)
        state = ok(server.answer(second, speech("ljspeech-digits")))
        assert (state["accepted"], state["result"]["is_second_answer"]) == (True, True)
        state = server.read(first)
        assert (state["accepted"], state["result"]["reason"]) == (False, "second_answer")

        # A recorder gives both answers under one id, though the first has begun a lockout.
        server.forget_answers("ada")
        login = server.start("challenges", "ada", digits=8)
        shown = ok(server.as_browser(login, "answer", speech("ljspeech-digits")))
        assert shown["advice"] == "second_answer"
        assert ok(server.as_browser(login, "task"))["wait_seconds"] == 0
        ok(server.as_browser(login, "renew"))
        ok(server.as_browser(login, "answer", DIGITS_IN_PAIRS.read_bytes()))
        assert server.read(login)["accepted"]

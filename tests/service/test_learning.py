"""Confirming an answer, enrolling from an old call, and consent, over HTTP and by command."""

import json

import numpy as np
import pytest

from tests.service.servers import GENUINE, IMPOSTOR, ok, path_of, refusal, speech
from tpsv.audio.decode import encode_flac

pytestmark = pytest.mark.slow


def test_an_old_call_enrols_and_a_confirmed_answer_is_learned(
    server, name, voices, tpsv, on_servers_store, tmp_path
):
    consent = {"reference": "form 7", "time": "2026-03-01T12:00Z"}
    path = f"/v1/enrolments/{server.start('enrolments', name, consent=consent)['id']}"
    call = np.concatenate([voices.samples(f"ljspeech-enrol-0{n}") for n in range(1, 7)])
    sent = server.api.post(f"{path}/takes?no_text=true", content=encode_flac(call))
    assert ok(sent)["can_finish"]
    ok(server.api.post(f"{path}/finish"))

    def confirm(recording):
        challenge = server.start("challenges", name, learn=True)
        ok(server.answer(challenge, speech(recording)))
        return server.api.post(f"/v1/challenges/{challenge['id']}/confirm")

    assert refusal(confirm(IMPOSTOR)) == (422, "different_speaker")
    [take] = ok(confirm(GENUINE))["learned"]
    state = ok(server.api.get(f"/v1/speakers/{name}"))
    assert state["learned"] == [take]
    assert state["consents"] == [{"reference": "form 7", "time": 1772366400}]
    assert set(state["attempts"][-1]["scores"]["gates"]) == {"speaker", "text", "clone"}

    shown = tpsv("show", name)[1]
    assert "Consent of 2026-03-01T12:00:00Z: form 7" in shown
    assert f"Learned {take['id']}" in shown
    assert "(needs " in shown
    tpsv("export", name, "--out", tmp_path / "out")
    exported = json.loads((tmp_path / "out" / "speaker.json").read_text())
    assert exported["consents"] == state["consents"]

    ok(server.api.delete(f"/v1/learned-takes/{take['id']}", params={"speaker": name}))
    other = "ljspeech-prompt-1"
    confirmed = "--add", "--confirmed", "--text", voices.text(other)
    assert tpsv("enroll", name, path_of(other), *confirmed)[1].count("Learned") == 1
    assert tpsv("forget", name)[0] == 2
    assert tpsv("forget", name, "--all") == (0, "Forgot 1 take.\n")
    ok(server.api.delete(f"/v1/speakers/{name}"))

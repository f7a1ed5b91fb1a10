from urllib.parse import quote

import pytest

from tests.cli.test_names import NAMES
from tests.service.servers import ok
from tpsv.store.store import NewSpeaker, Store


@pytest.mark.parametrize("speaker", [*NAMES, "50% a/b?c#d"])
def test_a_name_comes_back_as_it_was_sent(server, speaker):
    assert server.read(server.start("challenges", speaker))["speaker"] == speaker
    with Store(server.store, server.key_file) as store:
        store.save_speaker(speaker, NewSpeaker([], 9, "other", b""), expected_revision=None)
    path = f"/v1/speakers/{quote(speaker, safe='')}"
    found = server.api.get(path)
    assert (ok(found)["name"], found.headers["content-type"]) == (speaker, "application/json")
    assert speaker in [each["name"] for each in ok(server.api.get("/v1/speakers"))]
    ok(server.api.post(f"{path}/unlock"))
    ok(server.api.delete(path))
    assert server.api.get(path).status_code == 404

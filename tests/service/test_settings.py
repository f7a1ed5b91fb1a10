"""A running service, and the settings of its store."""

from urllib.parse import urlsplit

import pytest

from tests.service.servers import bearer, ok, refusal, running
from tpsv.store.settings import StoreSettings
from tpsv.store.store import Store


@pytest.mark.slow
def test_the_service_and_its_try_out_follow_the_store_without_a_restart(tmp_path):
    spanish, french = (StoreSettings("english", language=code) for code in ("es", "fr"))
    with Store(tmp_path / "db", tmp_path / "key") as store:
        store.settings.save(spanish, replacing=None)
        with running(tmp_path / "db", tmp_path / "key") as server:
            assert "Model: english\n" in server.printed and "tpsv init" not in server.printed
            assert server.start("challenges", "nobody")["language"] == "es"
            link = bearer(urlsplit(server.try_link).fragment)
            session = bearer(ok(server.browser.post("/try/session", headers=link))["token"])
            assert ok(server.browser.post("/try/visitor", headers=session))["language"] == "es"

            store.settings.save(french, replacing=spanish)
            stale = server.api.post("/v1/challenges", json={"speaker": "somebody"})
            assert refusal(stale) == (503, "settings_changed")
            assert "settings have changed" in server.process.stdout.readline()
            assert server.start("challenges", "somebody")["language"] == "fr"

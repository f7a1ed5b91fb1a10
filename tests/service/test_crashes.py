import json
import os
import subprocess
import sys
from contextlib import nullcontext

import pytest

from tests.service.servers import ROOT
from tests.store.databases import postgres_schema

pytestmark = pytest.mark.slow


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_fifty_kills_leave_each_speaker_whole_or_as_before(tmp_path, database):
    place = postgres_schema() if database == "postgres" else nullcontext(str(tmp_path / "db"))
    with place as store:
        command = [sys.executable, "-m", "tests.service.killed_enrolments", store]
        printed = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    rounds = [tuple(json.loads(line)) for line in printed.splitlines()]
    assert len(rounds) == 50
    assert set(rounds) == {(-9, "as before", "open"), (-9, "new", "done")}
    # The last kills of a new and of a replaced speaker came after the commit, so all steps had one.
    assert rounds[-2:] == [(-9, "new", "done")] * 2

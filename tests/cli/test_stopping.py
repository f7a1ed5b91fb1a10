"""What a command leaves behind when it is stopped by a signal."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from joblib import cpu_count

from tpsv.store.store import NewSpeaker, Store, StoredTake

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="needs signals")]

# Each worker says that it has begun to enrol, and then takes for ever.
SLOW_IMPORT = """
import os, time
from tpsv.cli.main import main
from tpsv.operations import importing

def enrol_slowly(*_):
    os.write(1, b"begun\\n")
    time.sleep(600)

importing._import = enrol_slowly
main()
"""
# It signals itself as it writes the second take.
STOPPED_EXPORT = """
import os, sys
from tpsv.cli.main import main

number = int(sys.argv.pop())

def stop(event, arguments):
    if event == "open" and str(arguments[0]).endswith("002.flac"):
        os.kill(os.getpid(), number)

sys.addaudithook(stop)
main()
"""


@pytest.mark.skipif(cpu_count() < 2, reason="one core has no workers")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_workers_stop_with_their_command(demo, tmp_path, name):
    (temporary := tmp_path / "temporary").mkdir()
    with subprocess.Popen(
        [sys.executable, "-c", SLOW_IMPORT, "enroll", "--from", demo],
        stdout=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(temporary)},
        start_new_session=True,
    ) as command:
        try:
            assert command.stdout.readline() == b"begun\n"
            command.send_signal(signal.Signals[name])
            command.communicate(timeout=60)  # The pipe stays open while any worker lives.
        finally:
            with suppress(ProcessLookupError):
                os.killpg(command.pid, signal.SIGKILL)
    if name == "SIGTERM":
        assert (command.returncode, list(temporary.iterdir())) == (2, [])


@pytest.mark.parametrize(("name", "left"), [("SIGTERM", []), ("SIGKILL", ["INCOMPLETE"])])
def test_a_stopped_export_cannot_be_taken_for_whole(tmp_path, name, left):
    with Store() as store:
        new = NewSpeaker([StoredTake("hello", b"take")] * 3, 9, "m1", b"print")
        store.save_speaker("ada", new, expected_revision=None)
    arguments = "export", "ada", "--out", tmp_path / "out", str(signal.Signals[name].value)
    stopped = subprocess.run([sys.executable, "-c", STOPPED_EXPORT, *arguments], check=False)
    assert stopped.returncode != 0
    assert [path.name for path in tmp_path.glob("out/*")] == left

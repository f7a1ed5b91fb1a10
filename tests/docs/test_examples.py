"""Runs the commands and the code of the manual and of `--help`, on synthetic speech."""

import json
import os
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from functools import cache

import pytest
import soundfile

from tests.conftest import require
from tests.docs.manual import LINES, MENTIONS, blocks, command_of
from tests.docs.reader import Reader
from tests.service.servers import running
from tpsv.audio.channels import telephone

pytestmark = pytest.mark.slow

NOT_RUN = {
    r"^python3 -m venv|^pip install": "installs: .ci/run and tests/test_install.py do that",
    r"--embedding ": "names a user's own file: tests/training trains with a stand-in",
    r"^cp ": "names a user's own key: tests/cli/test_mistakes.py restores in this way",
    r"^export ": "names a server's own folders and database",
    r"\bsudo |^docker ": "installs on a server",
    r"^tpsv calibrate --save": "needs a store of many people: tests/cli/test_operating.py has one",
    r"^python examples/research": "tests/operations/test_explanation.py runs it",
    r"^dask |tcp://": "needs other machines: tests/test_cluster.py has a cluster on loopback",
    r"postgresql://": "names another machine: tests/service restores to a database on loopback",
    r"--host ": "listens beyond loopback",
    r"configs/english": "needs the default model's corpora",
    r"^(PYTHONPATH=. )?(python (-m )?)?benchmarks[./]": "a benchmark",
    r"examples/phone_login": "tests/service/test_phone_login.py runs it",
    r"^python examples/web_login": "tests/service/browser runs it, in both languages",
    r"def voice_form": "tests/service/test_backend.py runs it",
}


def is_run(example):
    return not any(re.search(pattern, example) for pattern in NOT_RUN)


TO_RUN = list(filter(is_run, LINES))
CURLS = [line for line in TO_RUN if line.startswith("curl ")]
SERVES = [line for line in TO_RUN if line.startswith("tpsv serve")]
COMMANDS = [line for line in TO_RUN if line not in CURLS + SERVES]
LAST_PRINTED = {".decision": "accept", ".speaker)": "ada"}


@pytest.fixture(scope="module")
def reader(request, tmp_path_factory, demo, voices):
    return Reader(tmp_path_factory, demo, voices, lambda: request.getfixturevalue("french"))


@pytest.mark.parametrize("line", COMMANDS)
def test_command(reader, line, request):
    words = shlex.split(line)
    assert words[0] == "tpsv" and "://" not in line and "--scheduler" not in line, "see NOT_RUN"
    if "english-neural" in words or (words[1] == "init" and "--model" not in words):
        request.getfixturevalue("campplus")
    outcome = reader.run(line)
    assert outcome.status == 0, outcome.out + outcome.err
    if "--out" in words:
        made = outcome.folder / words[words.index("--out") + 1]
        assert made.is_file() or any(made.iterdir())
    if "--json" in words:
        assert json.loads(outcome.out)


@pytest.mark.parametrize(
    "code", list(filter(is_run, blocks("python"))), ids=lambda code: code[-40:]
)
def test_python(reader, code):
    assert "://" not in code, "see NOT_RUN"
    with reader.at_work(re.findall(r'"([\w./-]+)"', code)) as (_, out, _):
        if ".enroll(" not in code:
            reader.enrol_ada()
        names = {}
        exec(code, names)
        if "verifier" in names:
            names["verifier"].close()
    for shown, printed in LAST_PRINTED.items():
        assert shown not in code or out.getvalue().split()[-1] == printed


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """Each `tpsv serve`, on a free port in place of 8000."""
    with ExitStack() as stack:

        @cache
        def started(line):
            folder, options = tmp_path_factory.mktemp("serve"), shlex.split(line)[2:]
            return stack.enter_context(running(folder / "db", folder / "key", *options))

        yield started


@pytest.mark.parametrize("line", SERVES)
def test_serve(servers, line):
    assert servers(line).api.get("/v1/speakers").status_code == 200


@pytest.fixture(scope="module")
def curled(servers, voices, tmp_path_factory):
    """The last reply, when someone who enrolled on the web says digits by telephone."""
    require(shutil.which("curl"), "needs the program curl")
    tmp_path = tmp_path_factory.mktemp("curl")
    call = telephone(voices.samples("ljspeech-digits"))[::2]
    soundfile.write(tmp_path / "call.ulaw", call, 8000, format="RAW", subtype="ULAW")
    server = servers("tpsv serve")
    server.enrol("ada", count=9)
    variables = {"PATH": os.environ["PATH"], "URL": server.url, "KEY": server.api_key}
    for curl in CURLS:
        assert '"$URL/' in curl and "://" not in curl, "see NOT_RUN"
        reply = json.loads(subprocess.check_output(curl, shell=True, cwd=tmp_path, env=variables))
        assert "error" not in reply, reply
        variables["ID"] = reply["id"]
    return reply


def test_a_telephone_call_by_curl_is_not_turned_away(curled):
    assert curled["result"]["reason"] in ("ok", "second_answer"), curled


@pytest.mark.xfail(
    strict=True,
    raises=AssertionError,
    reason="its voice scores 2.64: over the threshold of 2.47, but asked again up to 2.72",
)
def test_a_telephone_call_by_curl_is_accepted_at_once(curled):
    assert curled["accepted"], curled


@pytest.mark.parametrize("line", [e for e in LINES if e.startswith("tpsv ") and not is_run(e)])
def test_a_command_that_is_not_run_is_parsed(line):
    command, rest = command_of(shlex.split(line))
    command.make_context(command.name, rest)


def test_python_that_is_not_run_compiles_and_imports():
    for code in blocks("python"):
        compile(code, "manual", "exec")
        exec("\n".join(re.findall(r"^(?:from|import) .*", code, re.MULTILINE)), {})


def test_the_commands_and_options_that_the_prose_names_exist():
    for mention in MENTIONS:
        command, options = command_of(mention.split())
        known = {"--help", *(name for parameter in command.params for name in parameter.opts)}
        assert known >= set(options), mention


def test_each_excuse_is_still_needed():
    examples = LINES + blocks("python")
    assert [rule for rule in NOT_RUN if not any(re.search(rule, e) for e in examples)] == []

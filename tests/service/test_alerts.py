"""deploy/alerts.yml, by Prometheus's own tool and against the real metrics."""

import json
import re
import shutil
import subprocess

import pytest

from tests.conftest import require
from tests.service.servers import IMPOSTOR, ROOT, ok
from tpsv.login.listener import Ending
from tpsv.service import errors
from tpsv.service.streams import route

pytestmark = pytest.mark.slow

RULES = ROOT / "deploy" / "alerts.yml"
ANSWERS = 'tpsv_request_seconds_bucket{route="recorder_answer",le="%s"}'
ACCEPTED, REJECTED = (
    f'tpsv_decisions_total{{decision="{each}",channel="telephone"}}'
    for each in ("accept", "reject")
)
# For each series, its rise in a minute when all is well, and when the alert is due.
CASES = {
    "TpsvFailing": {
        'tpsv_requests_total{route="health",status="200"}': (99, 90),
        'tpsv_requests_total{route="health",status="503"}': (1, 10),
    },
    "TpsvSlow": {ANSWERS % 2.5: (19, 10), ANSWERS % 5: (20, 20), ANSWERS % "+Inf": (20, 20)},
    "TpsvFewAccepted": {ACCEPTED: (3, 1), REJECTED: (2, 2)},
    "TpsvStreamsBroken": {
        'tpsv_streams_total{outcome="finished"}': (9, 2),
        'tpsv_streams_total{outcome="stalled"}': (1, 1),
    },
    "TpsvManyLockouts": {'tpsv_lockouts_total{cause="locked_out"}': (1, 2)},
    "TpsvReplaysOrClones": {'tpsv_reasons_total{reason="heard_before"}': (1, 2)},
    "TpsvWatchedVoice": {'tpsv_flags_total{kind="watchlist"}': (0, 1)},
}


def promtool(*arguments):
    require(shutil.which("promtool"), "needs promtool, from Prometheus")
    done = subprocess.run(["promtool", *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def case(rises, firing=None, up=1):
    series = {name: f"0+{rise}x60" for name, rise in rises.items()}
    series['up{job="tpsv"}'] = f"{up}+0x60"
    alerts = {"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "60m"}
    expected = [{"labels": f'{{alertname="{firing}"}}', "value": 1}] if firing else []
    return {
        "interval": "1m",
        "input_series": [{"series": name, "values": own} for name, own in series.items()],
        "promql_expr_test": [alerts | {"exp_samples": expected}],
    }


def test_each_alert_fires_for_its_own_trouble_and_no_other(tmp_path):
    assert f"SUCCESS: {len(CASES) + 1} rules found" in promtool("check", "rules", RULES)
    well = {name: rise for own in CASES.values() for name, (rise, _) in own.items()}
    cases = [case(well), case(well, "TpsvDown", up=0), case({ACCEPTED: 0, REJECTED: 0.5})]
    for alert, own in CASES.items():
        cases.append(case(well | {name: rise for name, (_, rise) in own.items()}, alert))
    (tests := tmp_path / "cases.json").write_text(
        json.dumps({"rule_files": [str(RULES)], "tests": cases})
    )
    promtool("test", "rules", tests)


def test_the_rules_name_only_what_the_service_has(server, name):
    server.attempt(name, IMPOSTOR)
    metrics, rules = server.api.get("/metrics").text, RULES.read_text()
    paths = ok(server.api.get("/openapi.json"))["paths"].values()
    # These labels have a series only once they have happened.
    possible = {
        "route": {each["operationId"] for path in paths for each in path.values()},
        "outcome": {*Ending, *route._SET_UP_WRONGLY, *errors._STATUS},
        "status": {"5.."},
    }
    selectors = re.findall(r"(tpsv_\w+)(\{.*?\})?", rules)
    assert len(selectors) > len(CASES)
    for metric, labels in selectors:
        assert re.search(rf"^# TYPE {metric.removesuffix('_bucket')} ", metrics, re.MULTILINE)
        for label, values in re.findall(r'(\w+)[!=~]+"(.*?)"', labels):
            shown = re.findall(rf'^{metric}\S*\b{label}="(.*?)"', metrics, re.MULTILINE)
            assert set(values.split("|")) <= {*shown, *possible.get(label, ())}, (metric, label)

"""What `tpsv calibrate` writes and prints."""

from pathlib import Path

import msgspec
import tomli_w

from tpsv.evaluation.thresholds import Fitted
from tpsv.files import write_text
from tpsv.reports.tables import Row, Table, figure


def write_policy(fitted: Fitted, path: Path) -> None:
    settings = tomli_w.dumps(msgspec.to_builtins(fitted.policy))
    write_text(path, f"# Written by `tpsv calibrate`. Give it to tpsv with --config.\n{settings}")


def thresholds_table(fitted: Fitted) -> Table:
    policy = fitted.policy
    return Table(
        f"Speaker threshold {figure(policy.speaker_threshold)}, "
        f"text threshold {figure(policy.text_threshold)}",
        ("kind", "accepted %", "cross-validated %"),
        [
            Row((kind, figure(100 * share), figure(100 * fitted.held_out[kind])))
            for kind, share in fitted.accepted.items()
        ],
        note="Cross-validation judges each speaker by thresholds fitted to other speakers.",
    )

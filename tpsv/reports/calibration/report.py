"""What `tpsv calibrate` writes and prints."""

import hashlib
import os
from importlib.metadata import version
from pathlib import Path

import msgspec
import tomli_w

from tpsv.calibration.policy import Fitted
from tpsv.corpus.records import is_file
from tpsv.files import MAX_CONFIG_BYTES, reading, write_text
from tpsv.reports.output import in_the_way
from tpsv.reports.tables import Row, Table, figure


def write_policy(fitted: Fitted, path: Path) -> None:
    settings = tomli_w.dumps(
        {k: v for k, v in msgspec.to_builtins(fitted.policy).items() if v is not None}
    )
    heading = f"# Written by `tpsv calibrate` {version('tpsv')}. Give it to tpsv with --config."
    text = f"{heading}\n{settings}"
    check_replaceable(path)
    write_text(path, _checksum(text.encode()) + "\n" + text)


def check_replaceable(path: Path) -> None:
    """Only an empty file may be written over, or a policy that is as `write_policy` left it."""
    if is_file(path):
        with reading(path), path.open("rb") as file:
            first, newline, rest = file.read(MAX_CONFIG_BYTES).partition(b"\n")
        if not first + newline or first == _checksum(rest).encode():
            return
    if os.path.lexists(path):
        raise in_the_way(path, "tpsv calibrate")


def _checksum(content: bytes) -> str:
    digest = hashlib.sha256(content).hexdigest()[:16]
    return f"# Checksum {digest}. Once edited, this file is never written over."


def fitted_tables(fitted: Fitted) -> list[Table]:
    return [_thresholds(fitted), *([_logins(fitted)] if fitted.logins else [])]


def _logins(fitted: Fitted) -> Table:
    policy = fitted.policy
    return Table(
        f"Logins, which ask again from {figure(policy.unsure_below)} below the speaker threshold "
        f"to {figure(policy.unsure_above)} above",
        ("kind", "accepted %", "cross-validated %", "asked twice %"),
        [
            Row((kind, *(figure(100 * share) for share in shares)))
            for kind, shares in fitted.logins.items()
        ],
        note="These are the rates of challenges. Those above are of one answer, as with --prompt.",
    )


def _thresholds(fitted: Fitted) -> Table:
    policy = fitted.policy
    asks_twice = policy.unsure_below or policy.unsure_above
    text = (
        "" if policy.text_threshold is None else f", text threshold {figure(policy.text_threshold)}"
    )
    return Table(
        f"Speaker threshold {figure(policy.speaker_threshold)}{text}",
        ("kind", "accepted %", "cross-validated %"),
        [
            Row((kind, figure(100 * share), figure(100 * fitted.held_out[kind])))
            for kind, share in fitted.accepted.items()
        ],
        note="Cross-validation judges each speaker by thresholds fitted to other speakers."
        + ("" if asks_twice else " With this config, no login asks for a second answer."),
    )

"""Text-prompted speaker verification."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

# These libraries report to their makers unless this is set before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

from tpsv.decision.reasons import Decision, Reason
from tpsv.engine.results import Enrolment, Flag, Verification
from tpsv.errors import TpsvError

if TYPE_CHECKING:
    from tpsv.screening.identify import Identification
    from tpsv.verifier import Verifier
else:
    # These load the database's libraries, which the workers of a long job do without.
    _WITH_STORE = {"Identification": "tpsv.screening.identify", "Verifier": "tpsv.verifier"}

    def __getattr__(name):
        if name not in _WITH_STORE:
            raise AttributeError(f"module 'tpsv' has no attribute {name!r}")
        return getattr(import_module(_WITH_STORE[name]), name)


__all__ = [
    "Decision",
    "Enrolment",
    "Flag",
    "Identification",
    "Reason",
    "TpsvError",
    "Verification",
    "Verifier",
]

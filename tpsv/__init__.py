"""Text-prompted speaker verification."""

import os

# These libraries report to their makers unless this is set before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

from tpsv.decision.reasons import Decision, Reason
from tpsv.engine.results import Enrolment, Flag, Verification
from tpsv.errors import TpsvError
from tpsv.screening.identify import Identification
from tpsv.verifier import Verifier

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

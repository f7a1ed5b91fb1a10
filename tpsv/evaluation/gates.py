"""What each gate is measured against. Scores, metrics, tables and plots all follow this table."""

from dataclasses import dataclass

from tpsv.corpus.trials import Kind
from tpsv.decision.evidence import Gate


@dataclass(frozen=True)
class Duty:
    """`stops` are the kinds that the gate has to tell from genuine trials."""

    caption: str
    stops: tuple[Kind, ...]
    needs_prompt: bool = False


DUTIES = {
    Gate.SPEAKER: Duty("The voice", (Kind.IMPOSTOR_CORRECT, Kind.IMPOSTOR_WRONG)),
    Gate.TEXT: Duty("The words", (Kind.TARGET_WRONG, Kind.TARGET_NEAR), needs_prompt=True),
    Gate.CLONE: Duty("Clones", (Kind.SPOOF,)),
}
GATE_OF = {kind: gate for gate, duty in DUTIES.items() for kind in duty.stops}


def score_name(gate: Gate) -> str:
    return f"{gate}_score"


def deciding_score(kind: Kind) -> str:
    """The name of the score that has to tell this kind from genuine trials."""
    return score_name(GATE_OF[kind])

"""Prometheus metrics. No label holds a name."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from tpsv.decision.reasons import Decision, Reason
from tpsv.engine.results import Flag, FlagKind, Verification
from tpsv.store.records import Channel
from tpsv.units import Seconds

_SCORE_BUCKETS = (-20, -15, -10, -7.5, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 7.5, 10, 15, 20)
_NO_CHANNEL = "none"
_NEEDS_KEY = b"# Reasons, scores and flags are shown to an API key with the scope `metrics`.\n"


class Metrics:
    """Reasons, scores and flags are kept apart: an impostor who could watch them would learn how
    close each try came."""

    def __init__(self, scoring_jobs: Callable[[], int]) -> None:
        public, private = self._public, self._private = CollectorRegistry(), CollectorRegistry()
        self._requests = Counter(
            "tpsv_requests", "Requests answered.", ["route", "status"], registry=public
        )
        self._seconds = Histogram(
            "tpsv_request_seconds", "Time taken to answer.", ["route"], registry=public
        )
        self._decisions = Counter(
            "tpsv_decisions", "Answers, by bandwidth.", ["decision", "channel"], registry=public
        )
        self._lockouts = Counter(
            "tpsv_lockouts", "Answers that left their name waiting.", ["cause"], registry=public
        )
        self._streams = Counter("tpsv_streams", "Streams ended.", ["outcome"], registry=public)
        jobs = Gauge("tpsv_scoring_jobs", "Jobs being scored or waiting.", registry=public)
        jobs.set_function(scoring_jobs)
        self._reasons = Counter("tpsv_reasons", "Answers judged.", ["reason"], registry=private)
        self._scores = Histogram(
            "tpsv_score", "Answers' scores.", ["gate"], buckets=_SCORE_BUCKETS, registry=private
        )
        self._flags = Counter("tpsv_flags", "Voices flagged.", ["kind"], registry=private)
        # A series that starts at zero shows its first rise.
        for counter, labels in (
            (self._lockouts, ("locked_out", "too_many_challenges")),
            (self._reasons, Reason),
            (self._flags, get_args(FlagKind)),
        ):
            for label in labels:
                counter.labels(label)
        for pair in product(Decision, (*get_args(Channel), _NO_CHANNEL)):
            self._decisions.labels(*pair)

    def observe(self, route: str, status: int, seconds: Seconds) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def count(self, result: Verification) -> None:
        self._decisions.labels(result.decision, result.channel or _NO_CHANNEL).inc()
        self._reasons.labels(result.reason).inc()
        for gate, (score, _) in result.gates().items():
            self._scores.labels(gate).observe(score)
        self.count_flags(result.flags)

    def count_flags(self, flags: Sequence[Flag]) -> None:
        for flag in flags:
            self._flags.labels(flag.kind).inc()

    def count_lockout(self, cause: str) -> None:
        self._lockouts.labels(cause).inc()

    def count_stream(self, outcome: str) -> None:
        self._streams.labels(outcome).inc()

    def text(self, *, with_private: bool) -> bytes:
        private = generate_latest(self._private) if with_private else _NEEDS_KEY
        return generate_latest(self._public) + private

"""Flags a voice that is watched, enrolled under another name, or synthetic. It decides nothing."""

from collections.abc import Iterator, Sequence
from functools import partial

from tpsv.decision.rule import why_unfit
from tpsv.engine.evidence import describe_sound
from tpsv.engine.judge import Judge
from tpsv.engine.results import Flag, FlagKind
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.screening.nearest import Query
from tpsv.screening.search import SpeakerSearch, threshold_among
from tpsv.screening.watchlist import WatchedVoices
from tpsv.store.damage import pseudonym_of
from tpsv.store.records import Match, MatchAction
from tpsv.store.store import Store

_TAKES_SCORED = 4
_SPEAKERS_SCORED = 2
_ACTIONS: dict[FlagKind, MatchAction] = {
    "watchlist": "watchlist-match",
    "same_voice": "same-voice",
    "synthetic_voice": "synthetic-voice",
}


class Screening:
    """Each kind of likeness is flagged for the share `false_alarms` of other voices at most."""

    def __init__(
        self, judge: Judge, store: Store, watchlist: WatchedVoices, search: SpeakerSearch
    ) -> None:
        self._judge, self._model, self._store = judge, judge.model, store
        self.watchlist, self._search = watchlist, search
        calibration = self._model.voice_calibration
        alone = calibration.threshold(judge.policy.false_alarms)
        self._threshold_among = partial(threshold_among, calibration, alone)

    def of_answer(self, test: AnalysedUtterance | None) -> tuple[Flag, ...]:
        if not (isinstance(test, AlignedUtterance) and test.has_voice):
            return ()
        if why_unfit(describe_sound(test), self._judge.policy):
            return ()
        return (*self._watched(Query.of_speech(self._model, test), [test]),)

    def of_enrolment(
        self, speaker: str, voiceprint: Voiceprint, takes: Sequence[AlignedUtterance]
    ) -> tuple[Flag, ...]:
        tests = sorted(takes, key=lambda take: take.voice_seconds)[-_TAKES_SCORED:]
        query = Query.of_voiceprint(self._model, voiceprint)
        return (
            *self._watched(query, tests),
            *self._enrolled(speaker, query, tests),
            *self._synthetic(speaker, voiceprint),
        )

    def _synthetic(self, speaker: str, voiceprint: Voiceprint) -> Iterator[Flag]:
        score, threshold = (
            voiceprint.naturalness[voiceprint.bands[0]],
            self._model.detector.SYNTHETIC,
        )
        if score < threshold:
            yield Flag("synthetic_voice", speaker, "", score, threshold)

    def _watched(self, query: Query, tests: Sequence[AlignedUtterance]) -> Iterator[Flag]:
        if usable := self.watchlist.refresh():
            threshold = self._threshold_among(len(usable))
            for voice_id, score in self.watchlist.scores(query, usable, tests).items():
                for voice in self._store.watchlist.voices(voice_id) if score >= threshold else ():
                    yield Flag("watchlist", voice.name, voice.id, score, threshold)

    def _enrolled(
        self, speaker: str, query: Query, tests: Sequence[AlignedUtterance]
    ) -> Iterator[Flag]:
        sketched, _ = self._search.index.refresh()
        if not sketched:
            return
        is_enrolled = self._store.find(speaker) is not None
        nearest = self._search.nearest(query, sketched, _SPEAKERS_SCORED + is_enrolled)
        others = [name for name in nearest if name != speaker]
        threshold = self._threshold_among(max(len(sketched) - is_enrolled, 1))
        for each in self._search.ranked(others, tests, len(others), speaker):
            if each.score >= threshold:
                pseudonym = pseudonym_of(self._store.name_hash(each.speaker))
                yield Flag("same_voice", each.speaker, pseudonym, each.score, threshold)


def as_matches(flags: Sequence[Flag]) -> tuple[Match, ...]:
    """For the audit trail, which holds no name or score."""
    return tuple(Match(_ACTIONS[flag.kind], flag.id) for flag in flags)

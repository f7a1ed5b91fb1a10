"""The steps of an enrolment in a store, whether its takes come at once or one by one."""

from collections.abc import Sequence
from dataclasses import replace

from tpsv.engine.enrolment.enrol import describe, enrol
from tpsv.engine.enrolment.takes import Take, from_store
from tpsv.engine.results import Enrolment
from tpsv.enrolled.voiceprints import read_voiceprint, to_save
from tpsv.errors import TpsvError
from tpsv.login.answers import Answers
from tpsv.screening.flags import as_matches
from tpsv.store.records import Consent
from tpsv.store.store import NewSpeaker, SpeakerInfo


class Enrolling:
    def __init__(self, answers: Answers) -> None:
        self._answers, self._judge, self._store = answers, answers.judge, answers.store

    def begin(
        self, speaker: str, *, add: bool, replace: bool, language: str | None
    ) -> tuple[SpeakerInfo | None, str | None]:
        """Who has the name now, and the enrolment's language: that named, or theirs, or the usual.

        It raises what saving would about the name, so that nobody records in vain.
        """
        if add and replace:
            raise TpsvError("bad_request", "Either add takes or replace them, not both.")
        existing = self._store.speaker(speaker) if add else self._store.find(speaker)
        if existing is None:
            return None, self._judge.model.chosen_language(language)
        if not (add or replace):
            raise TpsvError("speaker_exists", f"{existing.name!r} is already enrolled.")
        return existing, self._answers.language_of(existing.name, language)

    def prepare(
        self,
        speaker: str,
        takes: Sequence[Take],
        *,
        add: bool,
        language: str | None,
        consent: Consent | None,
    ) -> tuple[NewSpeaker, Enrolment]:
        """What an enrolment would save and report."""
        earlier = self._store.takes(speaker) if add else []
        judge, answers = self._judge.speaking(language), self._answers
        known = from_store(judge.model.language, earlier)
        enrolled = enrol(judge, speaker, takes, known, answers.references.source(speaker))
        flags = answers.screening.of_enrolment(speaker, enrolled.voiceprint, enrolled.aligned)
        learned = tuple(self._store.learned.described(speaker)) if add else ()
        new = replace(to_save(judge.model, enrolled, earlier), language=language, consent=consent)
        return (
            replace(new, is_addition=add, matches=as_matches(flags)),
            replace(enrolled.report, flags=flags, learned=learned),
        )

    def report(self, info: SpeakerInfo) -> Enrolment:
        """Of an enrolment as it is stored."""
        voiceprint = read_voiceprint(self._judge.model, self._store, info.name)
        report = describe(self._judge, info.name, info.takes, info.speech_seconds, voiceprint)
        return replace(report, learned=tuple(self._store.learned.described(info.name)))

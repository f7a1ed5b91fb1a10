"""The library's front door."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self
from uuid import UUID, uuid4

from tpsv.audio.decode import AudioSource, load_audio, load_channels
from tpsv.engine.answer import analyse_prompted
from tpsv.engine.enrolment.calls import takes_of_calls
from tpsv.engine.enrolment.enrol import check_take
from tpsv.engine.enrolment.takes import load_takes
from tpsv.engine.judge import MAX_ATTEMPT_SECONDS, Judge
from tpsv.engine.loading import judge_of
from tpsv.engine.results import Enrolment, LeftOut, SpeakerReport, Verification
from tpsv.enrolled.drift import ATTEMPTS_WEIGHED, drift_of
from tpsv.enrolled.rebuilding import rebuild_for_logins
from tpsv.enrolled.references import StoredReferences
from tpsv.enrolled.voiceprints import read_voiceprint
from tpsv.errors import TpsvError
from tpsv.files import PathName
from tpsv.login.answers import Answers
from tpsv.login.enrolling import Enrolling
from tpsv.login.learning import Learning
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.screening.flags import Screening, as_matches
from tpsv.screening.identify import DEFAULT_TOP, Identification, Identifier
from tpsv.screening.search import SpeakerSearch
from tpsv.screening.watchlist import WatchedVoices
from tpsv.store.consent import read_consent
from tpsv.store.encryption.key_file import KeyInMemory
from tpsv.store.names import speaker_name
from tpsv.store.records import Consent
from tpsv.store.store import SpeakerInfo, Store
from tpsv.store.tables.audit import DECISIONS
from tpsv.text.language import Language
from tpsv.units import Seconds


class Verifier:
    """Enrols speakers, prompts them and verifies their answers. Threads may share one.

    store, key_file: by default `TPSV_STORE` and `TPSV_KEY_FILE`, or else in the user's data folder;
        the store is an SQLite file or a postgresql:// URL
    model: "english", "english-neural" or a folder from `tpsv train`; by default `TPSV_MODEL`, or
        else the store's, or else "english"
    config: a policy file, such as `tpsv calibrate` writes; by default the store's policy. A store
        that remembers its settings refuses any other model or policy.
    far: the share of impostors who may get in by one login, 0.01 by default
    lexicons: files of more pronunciations, in that language; by default `TPSV_LEXICON`
    language: of new speakers, such as "es"; by default the store's, or the model's own. A speaker
        keeps theirs, and a method's `language` overrules both.

    Audio is a path, a file's bytes, or an array with its `sample_rate`. Bad input raises
    `TpsvError` and stores nothing.
    """

    def __init__(
        self,
        store: PathName | None = None,
        *,
        key_file: PathName | KeyInMemory | None = None,
        model: PathName | None = None,
        config: PathName | None = None,
        far: float | None = None,
        lexicons: PathName | Sequence[PathName] = (),
        language: str | None = None,
    ) -> None:
        key = (
            key_file if isinstance(key_file, KeyInMemory) else Path(key_file) if key_file else None
        )
        with ExitStack() as on_failure:
            opened = on_failure.enter_context(Store(os.fspath(store) if store else None, key))
            self._open(judge_of(opened, model, config, far, lexicons, language), opened)
            rebuild_for_logins(self.judge, opened)
            on_failure.pop_all()

    def _open(self, judge: Judge, store: Store) -> None:
        self.judge, self.model, self.policy, self.store = judge, judge.model, judge.policy, store
        self.references = StoredReferences(judge, store)
        self.watchlist = WatchedVoices(judge, store, self.references)
        self._search = SpeakerSearch(self.model, store, self.references)
        self.screening = Screening(judge, store, self.watchlist, self._search)
        self.answers = Answers(judge, store, self.references, self.screening)
        self.enrolling, self.learning = Enrolling(self.answers), Learning(self.answers)
        self._opening = uuid4()

    def __reduce__(self) -> tuple[object, ...]:
        """A worker process keeps the last verifier that it was sent, with its indexes."""
        return _in_worker, (self._opening, self.judge, self.store)

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def enroll(
        self,
        speaker: str,
        audio: AudioSource | Sequence[AudioSource],
        text: str | Sequence[str] | None = None,
        *,
        sample_rate: int | None = None,
        add: bool = False,
        replace: bool = False,
        tier: str | None = None,
        no_text: bool = False,
        confirmed: bool = False,
        language: str | None = None,
        consent: Consent | Mapping[str, object] | None = None,
    ) -> Enrolment:
        """Enrol from one take or several, with one text for all or one for each.

        With no `text`, each take's is read from the TextGrid beside it (`tier` names its phonemes),
        or else from the `.txt` or `.lab` file. With `no_text`, the words need not be known.
        With `add` and `confirmed`, you vouch for the person, as after another check. The takes are
        then learned even if their voice would not pass, within limits, and can be forgotten.
        `consent` is your own record that the person agreed: its `reference`, and its `time`.
        """
        speaker, consent = speaker_name(speaker), read_consent(consent)
        if confirmed and (no_text or consent or not add):
            raise TpsvError(
                "bad_request", "Confirmed takes are added, need their text, and carry no consent."
            )
        existing, language = self.enrolling.begin(
            speaker, add=add, replace=replace, language=language
        )
        if no_text and text is not None:
            raise TpsvError("bad_request", "Either give the text or do without, not both.")
        left_out: list[LeftOut] = []
        if no_text:
            takes, left_out = takes_of_calls(self.judge, audio, sample_rate)
        else:
            takes = load_takes(self._words(language), audio, text, sample_rate, tier)
        if confirmed:
            refused = self.learning.learn(self.judge.speaking(language), speaker, takes).left_out
            return dataclasses.replace(
                self.enrolling.report(self.store.speaker(speaker)), left_out=refused
            )
        new, report = self.enrolling.prepare(
            speaker, takes, add=add, language=language, consent=consent
        )
        revision = existing.revision if existing else None
        self.store.save_speaker(speaker, new, expected_revision=revision)
        return dataclasses.replace(report, left_out=(*left_out, *report.left_out))

    def try_take(
        self,
        audio: AudioSource,
        text: str,
        *,
        sample_rate: int | None = None,
        language: str | None = None,
    ) -> Seconds:
        """The seconds of speech that a take would add; `bad_take` if it would be left out."""
        judge = self.judge.speaking(self.model.chosen_language(language))
        [take] = load_takes(judge.model.language, audio, text, sample_rate)
        checked = check_take(judge, take)
        if isinstance(checked, LeftOut):
            raise TpsvError("bad_take", checked.why)
        return checked.word_seconds

    def prompt(
        self, speaker: str | None = None, *, digits: int | None = None, language: str | None = None
    ) -> str:
        """A fresh sentence, or a string of so many digits.

        With a speaker it is in their language and becomes their challenge, unless they have one
        already: then it is that.
        """
        if speaker is None:
            return self.answers.draw_prompt(digits, self.model.chosen_language(language))
        form = digits, self.answers.language_of(speaker, language)
        fresh = self.answers.draw_challenge(*form)
        return self.store.attempts.challenge(speaker, fresh, self.answers.limits, *form).prompt

    def verify(
        self,
        speaker: str,
        audio: AudioSource,
        prompt: str | None = None,
        *,
        sample_rate: int | None = None,
        channel: int | None = None,
        strict: bool = False,
        language: str | None = None,
    ) -> Verification:
        """Judge an answer to the speaker's challenge, which this spends.

        Any answer that is not accepted counts towards a lockout. One that reuses the sound of the
        enrolment, or of an accepted answer, is rejected.
        After a `retry` for `second_answer`, prompt again: the two answers are one login.
        With a `prompt` of the caller's, one answer decides, and freshness and attempt limits are
        the caller's. Its `language` is by default the speaker's.
        `channel` counts from 0. By default it is the one that holds the prompt.
        `strict` is for a large payment: fewer clones and impostors pass, and fewer honest people.
        """
        judge = self.judge.stricter(strict=strict)
        samples = load_channels(
            audio, sample_rate, max_seconds=MAX_ATTEMPT_SECONDS, channel=channel
        )
        if prompt is None:
            spent = self.store.attempts.spend(speaker, self.answers.limits, judge.id)
            judged = self.answers.judge_answer(
                samples, spent.prompt, speaker, spent.first, judge=judge.speaking(spent.language)
            )
            self.answers.settle(spent, judged)
            return judged.result
        judge = judge.speaking(self.answers.language_of(speaker, language))
        voiceprint, test = self.voiceprint(speaker), analyse_prompted(judge.model, samples, prompt)
        result = judge.verify(prompt, test, voiceprint, self.references.source(speaker))
        flags = self.screening.of_answer(test)
        self.store.record_matches(speaker, as_matches(flags))
        if result.accepted:
            self.store.mark_used(speaker)
        return dataclasses.replace(result, flags=flags)

    def identify(
        self,
        audio: AudioSource,
        *,
        sample_rate: int | None = None,
        method: str | None = None,
        top: int = DEFAULT_TOP,
    ) -> Identification:
        """Which enrolled speaker a voice is, if any. No words are checked: this is no login.

        method: "mu-g", "mu-gc" or "mu-sc" for a covariance measure, which always names the nearest
        """
        samples = load_audio(audio, sample_rate, max_seconds=MAX_ATTEMPT_SECONDS)
        identifier = Identifier(self.judge, self.store, self._search)
        return identifier.identify(samples, method, top)

    def speakers(self) -> list[SpeakerInfo]:
        return self.store.speakers()

    def show(self, speaker: str) -> SpeakerReport:
        info = self.store.speaker(speaker)
        attempts = self.store.events(
            ATTEMPTS_WEIGHED, speaker, actions=DECISIONS, since=info.updated
        )
        return SpeakerReport(
            **vars(self.enrolling.report(info)),
            **vars(self.store.attempts.history(speaker, self.answers.limits)),
            language=self._words(self.answers.language_of(speaker, None)).code,
            consents=info.consents,
            drift=drift_of((each.scores for each in attempts), self.model.id),
        )

    def forget(self, speaker: str, take_id: str | None = None) -> int:
        """Erase one of the speaker's learned takes, or else all of them. Return how many."""
        return self.store.learned.forget(speaker, take_id)

    def delete(self, speaker: str) -> None:
        self.store.delete(speaker)

    def unlock(self, speaker: str) -> None:
        self.store.attempts.unlock(speaker)

    def voiceprint(self, speaker: str) -> Voiceprint:
        return read_voiceprint(self.model, self.store, speaker)

    def _words(self, language: str | None) -> Language:
        return self.model.speaking(language).language


_opened: dict[UUID, Verifier] = {}


def _in_worker(opening: UUID, judge: Judge, store: Store) -> Verifier:
    if opening not in _opened:
        _opened.clear()
        verifier = Verifier.__new__(Verifier)
        verifier._open(judge, store)
        _opened[opening] = verifier
    return _opened[opening]

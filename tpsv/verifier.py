"""The library's front door."""

import dataclasses
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self
from uuid import UUID, uuid4

from tpsv.audio.decode import AudioSource, load_audio, load_channels
from tpsv.decision.policy import Policy
from tpsv.decision.reasons import Reason
from tpsv.engine.answer import analyse_answer
from tpsv.engine.effectiveness import best_sentence
from tpsv.engine.enrolment.enrol import align_stored, check_take, describe, enrol
from tpsv.engine.enrolment.takes import Take, from_store, load_takes, load_untranscribed
from tpsv.engine.enrolment.voiceprint import build_voiceprint
from tpsv.engine.judge import MAX_ATTEMPT_SECONDS, Judge
from tpsv.engine.loading import load_judge
from tpsv.engine.results import Enrolment, LeftOut, SpeakerReport, Verification
from tpsv.enrolled.references import StoredReferences
from tpsv.enrolled.voiceprints import index_entries, to_save
from tpsv.errors import TpsvError
from tpsv.files import PathName
from tpsv.login.freshness import StoredMemories, with_answer
from tpsv.login.stand_in import StandIn
from tpsv.scoring.freshness.memory import heard_words, is_heard_before, memory_of, pack, unpack
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.screening.flags import Screening, as_matches
from tpsv.screening.identify import DEFAULT_TOP, Identification, Identifier
from tpsv.screening.search import SpeakerSearch
from tpsv.screening.watchlist import WatchedVoices
from tpsv.store.attempts import SpentChallenge
from tpsv.store.database.location import Location
from tpsv.store.encryption.key_file import KeyInMemory, KeyPlace
from tpsv.store.names import speaker_name
from tpsv.store.records import FirstAnswer, Limits
from tpsv.store.store import NewSpeaker, SpeakerInfo, Store
from tpsv.units import Samples, Seconds

MIN_CHALLENGE_DIGITS = 8


class JudgedAnswer(NamedTuple):
    """A result, with the `remember` and the `first` that settling takes."""

    result: Verification
    remember: Callable[[bytes | None], bytes]
    first: FirstAnswer | None


class Verifier:
    """Enrols speakers, prompts them and verifies their answers. Threads may share one.

    store, key_file: by default `TPSV_STORE` and `TPSV_KEY_FILE`, or else in the user's data folder;
        the store is an SQLite file or a postgresql:// URL
    model: "english", "english-neural" or a folder from `tpsv train`; by default `TPSV_MODEL`, or
        else "english"
    config: a policy file, such as `tpsv calibrate` writes
    far: the share of impostors who may get in by one login, 0.01 by default
    lexicons: files of more pronunciations; by default `TPSV_LEXICON`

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
    ) -> None:
        judge = load_judge(model, config, far, lexicons)
        key = (
            key_file if isinstance(key_file, KeyInMemory) else Path(key_file) if key_file else None
        )
        self._open(judge, Store(os.fspath(store) if store else None, key))

    def _open(self, judge: Judge, store: Store) -> None:
        self.judge, self.model, self.policy, self.store = judge, judge.model, judge.policy, store
        self.limits = limits_of(judge.policy)
        self.references = StoredReferences(judge, store, self.voiceprint)
        self.memories = StoredMemories(self.model, store)
        self.watchlist = WatchedVoices(judge, store, self.references)
        self._search = SpeakerSearch(self.model, store, self.references, self.voiceprint)
        self.screening = Screening(judge, store, self.watchlist, self._search)
        self._opening = uuid4()

    def __reduce__(self) -> tuple[object, ...]:
        """A worker process opens the store for itself, once for each verifier that it is sent."""
        return _in_worker, (self._opening, self.judge, self.store.location, self.store.key_file)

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
    ) -> Enrolment:
        """Enrol from one take or several, with one text for all or one for each.

        With no `text`, each take's is read from the TextGrid beside it (`tier` names its phonemes),
        or else from the `.txt` or `.lab` file. With `no_text`, the words need not be known.
        """
        speaker = speaker_name(speaker)
        existing = self.may_enroll(speaker, add=add, replace=replace)
        if no_text and text is not None:
            raise TpsvError("bad_request", "Either give the text or do without, not both.")
        if no_text:
            takes = load_untranscribed(audio, sample_rate)
        else:
            takes = load_takes(self.model.language, audio, text, sample_rate, tier)
        new, report = self.learn(speaker, takes, add=add)
        revision = existing.revision if existing else None
        self.store.save_speaker(speaker, new, expected_revision=revision)
        return report

    def learn(
        self, speaker: str, takes: Sequence[Take], *, add: bool
    ) -> tuple[NewSpeaker, Enrolment]:
        """What an enrolment would save and report."""
        earlier = self.store.takes(speaker) if add else []
        known = from_store(self.model.language, earlier)
        enrolled = enrol(self.judge, speaker, takes, known, self.references.normaliser(speaker))
        flags = self.screening.of_enrolment(speaker, enrolled.voiceprint, enrolled.aligned)
        new = to_save(self.model, enrolled, earlier)
        return (
            dataclasses.replace(new, is_addition=add, matches=as_matches(flags)),
            dataclasses.replace(enrolled.report, flags=flags),
        )

    def may_enroll(self, speaker: str, *, add: bool, replace: bool) -> SpeakerInfo | None:
        """Raise what `enroll` would about the name, so that nobody records in vain."""
        if add and replace:
            raise TpsvError("bad_request", "Either add takes or replace them, not both.")
        existing = self.store.speaker(speaker) if add else self.store.find(speaker)
        if existing and not (add or replace):
            raise TpsvError(
                "speaker_exists",
                f"{existing.name!r} is already enrolled.",
            )
        return existing

    def try_take(self, audio: AudioSource, text: str, *, sample_rate: int | None = None) -> Seconds:
        """The seconds of speech that a take would add; `bad_take` if it would be left out."""
        [take] = load_takes(self.model.language, audio, text, sample_rate)
        checked = check_take(self.judge, take)
        if isinstance(checked, LeftOut):
            raise TpsvError("bad_take", checked.why)
        return checked.word_seconds

    def prompt(self, speaker: str | None = None, *, digits: int | None = None) -> str:
        """A fresh sentence, or a string of so many digits.

        With a speaker it becomes their challenge, unless they have one already: then it is that.
        """
        if speaker is None:
            language = self.model.language
            return (
                best_sentence(language, self.policy.prompt_draws)
                if digits is None
                else language.digits(digits)
            )
        fresh = self.draw_challenge(digits)
        return self.store.attempts.challenge(speaker, fresh, self.limits, digits).prompt

    def draw_challenge(self, digits: int | None) -> str:
        if digits is not None and digits < MIN_CHALLENGE_DIGITS:
            raise TpsvError(
                "bad_digit_count",
                f"A challenge of {digits} digits is too easy to have recorded. "
                f"Ask for at least {MIN_CHALLENGE_DIGITS}.",
            )
        return self.prompt(digits=digits)

    def verify(
        self,
        speaker: str,
        audio: AudioSource,
        prompt: str | None = None,
        *,
        sample_rate: int | None = None,
        channel: int | None = None,
    ) -> Verification:
        """Judge an answer to the speaker's challenge, which this spends.

        Any answer that is not accepted counts towards a lockout. One that reuses the sound of the
        enrolment, or of an accepted answer, is rejected.
        After a `retry` for `second_answer`, prompt again: the two answers are one login.
        With a `prompt` of the caller's, one answer decides, and freshness and attempt limits are
        the caller's.
        `channel` counts from 0. By default it is the one that holds the prompt.
        """
        samples = load_channels(
            audio, sample_rate, max_seconds=MAX_ATTEMPT_SECONDS, channel=channel
        )
        if prompt is None:
            spent = self.store.attempts.spend(speaker, self.limits, self.judge.id)
            judged = self.judge_answer(samples, spent.prompt, speaker, spent.first)
            self.settle(spent, judged)
            return judged.result
        voiceprint, test = self.voiceprint(speaker), self._analyse(samples, prompt)
        result = self.judge.verify(prompt, test, voiceprint, self.references.normaliser(speaker))
        flags = self.screening.of_answer(test)
        self.store.record_matches(speaker, as_matches(flags))
        if result.accepted:
            self.store.mark_used(speaker)
        return dataclasses.replace(result, flags=flags)

    def settle(
        self, spent: SpentChallenge, judged: JudgedAnswer, packed: bytes | None = None
    ) -> None:
        """Record a judged answer. `packed` is the result as its ticket is to keep it."""
        result, remember, first = judged
        decided = result.decision, result.reason, packed
        self.store.attempts.settle(spent, *decided, remember, first, as_matches(result.flags))

    def judge_answer(
        self,
        samples: Samples,
        prompt: str,
        speaker: str,
        first: FirstAnswer | None = None,
        stand_in: StandIn | None = None,
        far: float | None = None,
    ) -> JudgedAnswer:
        """Score an answer to a challenge. Nothing is spent, counted or remembered.

        `first` is the login's first answer, if this is its second. `stand_in` serves for an
        unknown name. `far` is this login's, if it is stricter than the usual.
        """
        judge = self.judge.stricter(far)
        voiceprint = stand_in.voiceprint if stand_in else self.voiceprint(speaker)
        memory = self.memories.stand_in(speaker) if stand_in else self.memories.of(speaker)
        first_words = unpack(first.fingerprints if first else None)
        test = self._analyse(samples, prompt)
        words = heard_words(test) if isinstance(test, AlignedUtterance) else []
        result = judge.verify_in_login(
            prompt,
            test,
            voiceprint,
            self.references.normaliser(speaker),
            is_heard_before=is_heard_before(words, memory + first_words),
            first_score=first.speaker_score if first else None,
            stand_in_score=stand_in.speaker_score if stand_in else None,
        )
        result, kept = dataclasses.replace(result, flags=self.screening.of_answer(test)), None
        if result.reason is Reason.SECOND_ANSWER and result.speaker_score is not None:
            heard, lifetime = pack(memory_of(words)), self.policy.second_answer_seconds
            kept = FirstAnswer(judge.id, result.speaker_score, heard, lifetime)
        return JudgedAnswer(result, partial(with_answer, words, first=first_words), kept)

    def _analyse(self, samples: Samples, prompt: str) -> AnalysedUtterance | None:
        transcript = self.model.language.transcribe(prompt)
        return next(analyse_answer(self.model, samples, [transcript]))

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
        identifier = Identifier(self.judge, self.store, self.references, self._search)
        return identifier.identify(samples, method, top)

    def speakers(self) -> list[SpeakerInfo]:
        return self.store.speakers()

    def show(self, speaker: str) -> SpeakerReport:
        info = self.store.speaker(speaker)
        voiceprint = self.voiceprint(speaker)
        enrolment = describe(self.judge, info.name, info.takes, info.speech_seconds, voiceprint)
        history = self.store.attempts.history(speaker, self.limits)
        return SpeakerReport(**vars(enrolment), **vars(history))

    def delete(self, speaker: str) -> None:
        self.store.delete(speaker)

    def unlock(self, speaker: str) -> None:
        self.store.attempts.unlock(speaker)

    def voiceprint(self, speaker: str) -> Voiceprint:
        """Rebuilt from the stored takes if there is none yet for this model."""
        if stored := self.store.voiceprint(speaker, self.model.voiceprint_id):
            return Voiceprint.from_bytes(stored)
        revision = self.store.speaker(speaker).revision
        aligned = align_stored(self.model, speaker, self.store.takes(speaker))
        voiceprint = build_voiceprint(self.model, aligned)
        references = index_entries(self.model, voiceprint)
        saved = self.model.voiceprint_id, voiceprint.to_bytes(), revision, references
        self.store.save_voiceprint(speaker, *saved)
        return voiceprint


def limits_of(policy: Policy) -> Limits:
    return Limits(
        policy.challenge_seconds,
        policy.challenges_per_hour,
        policy.max_failures,
        policy.lockout_seconds,
    )


_opened: dict[UUID, Verifier] = {}


def _in_worker(opening: UUID, judge: Judge, location: Location, key: KeyPlace) -> Verifier:
    if opening not in _opened:
        while _opened:
            _opened.popitem()[1].close()
        verifier = Verifier.__new__(Verifier)
        verifier._open(judge, Store(location, key))
        _opened[opening] = verifier
    return _opened[opening]

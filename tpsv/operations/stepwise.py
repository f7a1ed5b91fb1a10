"""Enrolment a take at a time, for a service. It gives the voiceprint that `enroll` would."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain, count

import msgspec
import numpy as np

from tpsv.engine.enrolment.calls import takes_of_calls
from tpsv.engine.enrolment.enrol import align_takes, check_take
from tpsv.engine.enrolment.takes import Take, TakeLabels, check_amount, load_takes
from tpsv.engine.results import Enrolment, LeftOut
from tpsv.errors import TpsvError
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.store.consent import read_consent
from tpsv.store.drafts import DraftTake
from tpsv.store.tables.tickets import EnrolmentStatus, EnrolmentTicket, Issued, StreamEnd
from tpsv.text.language import Language
from tpsv.text.spoken import SpokenPrompt, spoken
from tpsv.units import Samples, Seconds
from tpsv.verifier import Verifier

MAX_TRIES = 60
MIN_TAKE_DIGITS = 4

# These end an enrolment. Left open, it could be used to try voice after voice with no lockout.
_FINAL = ("different_speaker", "mixed_speakers", "speaker_exists", "speaker_changed")


@dataclass(frozen=True)
class Progress:
    """`sentence` is the one to say next. `left_out` says why the take just sent was not kept."""

    sentence: str
    spoken: SpokenPrompt
    takes: int
    speech_seconds: Seconds
    advised_seconds: Seconds
    can_finish: bool
    left_out: str | None = None
    left_out_reason: str | None = None


@dataclass(frozen=True)
class Failure:
    code: str
    message: str


@dataclass(frozen=True)
class EnrolmentState:
    """It has a `result` when it is done, and a `failure` when it has failed."""

    id: str
    speaker: str
    expires: Seconds
    status: EnrolmentStatus
    progress: Progress
    result: Enrolment | None
    failure: Failure | None
    stream: StreamEnd | None


class Enrolments:
    def __init__(self, verifier: Verifier) -> None:
        self._verifier = verifier
        self._drafts = verifier.store.drafts

    def issue(
        self,
        speaker: str,
        actor: str,
        *,
        add: bool = False,
        replace: bool = False,
        digits: int | None = None,
        language: str | None = None,
        consent: Mapping[str, object] | None = None,
        pause_seconds: Seconds | None = None,
    ) -> Issued[EnrolmentTicket]:
        """With `digits`, each take is a string of so many, which a caller can keep in mind."""
        existing, language = self._verifier.enrolling.begin(
            speaker, add=add, replace=replace, language=language
        )
        words = self._verifier.model.speaking(language).language
        if digits is None:
            standard = words.enrolment_sentences
            first = existing.takes % len(standard) if existing and add else 0
            sentences = (*standard[first:], *standard[:first])[:MAX_TRIES]
        else:
            sentences = _digit_strings(words, digits)
        revision = existing.revision if existing else None
        return self._drafts.issue(
            speaker,
            sentences,
            revision,
            actor,
            add=add,
            language=language,
            consent=read_consent(consent),
            pause_seconds=pause_seconds,
        )

    def progress(self, ticket: EnrolmentTicket, left_out: LeftOut | None = None) -> Progress:
        policy = self._verifier.policy
        is_enough = ticket.add or ticket.speech_seconds >= policy.min_enrolment_seconds
        # A take that is left out moves it on too, so that one hard sentence holds nobody up.
        sentence = ticket.sentences[ticket.tries % len(ticket.sentences)]
        return Progress(
            sentence,
            spoken(sentence, ticket.language),
            ticket.takes,
            ticket.speech_seconds,
            policy.advised_enrolment_seconds,
            ticket.status == "open" and ticket.takes > 0 and is_enough,
            left_out.why if left_out else None,
            left_out.reason if left_out else None,
        )

    def state(self, ticket: EnrolmentTicket) -> EnrolmentState:
        packed = ticket.result or b""
        return EnrolmentState(
            ticket.id,
            ticket.speaker,
            ticket.expires,
            ticket.status,
            self.progress(ticket),
            msgspec.json.decode(packed, type=Enrolment) if ticket.status == "done" else None,
            msgspec.json.decode(packed, type=Failure) if ticket.status == "failed" else None,
            ticket.stream,
        )

    def add_take(self, ticket: EnrolmentTicket, audio: bytes, text: str | None) -> Progress:
        """With no `text`, the take is of the sentence that is next."""
        _check_tries(ticket)
        judge = self._verifier.judge.speaking(ticket.language)
        said = self.progress(ticket).sentence if text is None else text
        [take] = load_takes(judge.model.language, audio, said)
        drafts = self._drafts.takes(ticket)
        check_amount([*map(_samples, drafts), take.samples])
        # Only a take of the same words can be a copy, so only those are analysed again.
        alike = self._takes(ticket, [draft for draft in drafts if draft.text == said])
        checked = check_take(judge, take, align_takes(judge.model, alike))
        if isinstance(checked, LeftOut):
            return self.progress(self._drafts.record_try(ticket), checked)
        return self.progress(self._drafts.record_try(ticket, _draft(take, checked)))

    def add_call(self, ticket: EnrolmentTicket, audio: bytes) -> Progress:
        """A recording whose words are not known. Only its main speaker's speech is kept."""
        _check_tries(ticket)
        judge, kept = self._verifier.judge, []
        takes, left_out = takes_of_calls(judge, audio)
        check_amount([*map(_samples, self._drafts.takes(ticket)), *(t.samples for t in takes)])
        for take in takes:
            if isinstance(checked := check_take(judge, take), LeftOut):
                left_out.append(checked)
            else:
                kept.append(_draft(take, checked))
        why = " ".join(dict.fromkeys(each.why for each in left_out))
        summary = LeftOut("", why, left_out[0].reason) if left_out else None
        return self.progress(self._drafts.record_try(ticket, *kept), summary)

    def finish(self, ticket: EnrolmentTicket) -> EnrolmentState:
        """Nothing of the speaker changes until this succeeds."""
        takes = self._takes(ticket, self._drafts.takes(ticket))
        try:
            new, report = self._verifier.enrolling.prepare(
                ticket.speaker,
                takes,
                add=ticket.add,
                language=ticket.language,
                consent=ticket.consent,
            )
            return self.state(self._drafts.finish(ticket, new, msgspec.json.encode(report)))
        except TpsvError as error:
            if error.code in _FINAL:
                failure = Failure(error.code, error.message)
                self._drafts.fail(ticket, error.code, msgspec.json.encode(failure))
            raise

    def _takes(self, ticket: EnrolmentTicket, drafts: list[DraftTake]) -> list[Take]:
        words = self._verifier.model.speaking(ticket.language).language
        texts = [*{draft.text for draft in drafts if draft.text}]
        transcripts = dict(zip(texts, words.transcribe_all(texts), strict=True))
        return [
            Take(
                f"take {number}",
                each.text,
                TakeLabels(transcripts.get(each.text, ())),
                _samples(each),
            )
            for number, each in enumerate(drafts, 1)
        ]


def _digit_strings(words: Language, digits: int) -> tuple[str, ...]:
    """Dealt from shuffled tens, so that every digit is heard soon and as often as the rest."""
    if digits < MIN_TAKE_DIGITS:
        raise TpsvError(
            "bad_digit_count",
            f"A take of {digits} digits is too short. Ask for at least {MIN_TAKE_DIGITS}.",
        )
    deck = chain.from_iterable(secrets.SystemRandom().sample(range(10), 10) for _ in count())
    return tuple(words.digits(digits, lambda _: next(deck)) for _ in range(MAX_TRIES))


def _check_tries(ticket: EnrolmentTicket) -> None:
    if ticket.tries >= MAX_TRIES:
        raise TpsvError("too_many_takes", f"{MAX_TRIES} takes are the most. Finish, or restart.")


def _draft(take: Take, aligned: AlignedUtterance) -> DraftTake:
    return DraftTake(take.text, aligned.word_seconds, take.samples.astype("<f4").tobytes())


def _samples(draft: DraftTake) -> Samples:
    return np.frombuffer(draft.samples, "<f4")

"""Decides which takes make a speaker's voiceprint, and whether they are enough."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tpsv.cohort.matched import MatchedVoices
from tpsv.cohort.references import ReferenceSource, no_references
from tpsv.decision.evidence import Gate
from tpsv.decision.policy import Policy
from tpsv.decision.reasons import Reason
from tpsv.decision.rule import has_extra_speech, poor_sound
from tpsv.engine.answer import as_said
from tpsv.engine.enrolment.same_voice import is_copy, odd_ones_out, voice_score
from tpsv.engine.enrolment.takes import Take, TakeLabels, as_stored, check_amount, from_store
from tpsv.engine.enrolment.voiceprint import build_voiceprint, in_canonical_order, seconds_of
from tpsv.engine.evidence import describe_sound
from tpsv.engine.judge import Judge
from tpsv.engine.results import Enrolment, LeftOut
from tpsv.errors import TpsvError
from tpsv.model.model import Model
from tpsv.scoring.text.wording import wording
from tpsv.scoring.utterance import (
    AlignedUtterance,
    AnalysedUtterance,
    analyse_utterance,
    analyse_without_text,
)
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.store.records import StoredTake
from tpsv.text.transcriber import UnknownWordsError
from tpsv.units import SAMPLE_RATE, Seconds

MORE_TAKES = "Give more takes."

_ADVISED_COVERAGE = 0.8
_MANY_SECONDS = 100


@dataclass(frozen=True, eq=False)
class Enrolled:
    """`takes` are the new ones that were kept. `aligned` has the earlier ones too."""

    takes: tuple[Take, ...]
    aligned: tuple[AlignedUtterance, ...]
    voiceprint: Voiceprint
    report: Enrolment


def enrol(
    judge: Judge,
    speaker: str,
    takes: Sequence[Take],
    earlier: Sequence[Take] = (),
    source: ReferenceSource = no_references,
) -> Enrolled:
    """`earlier` takes were checked when they were stored, and all of them stay."""
    check_amount([take.samples for take in (*earlier, *takes)])
    # Each is heard as a rebuild will hear it, so that both make the same voiceprint.
    given = {as_stored(take): take for take in takes}
    # The order given must not decide which of two copies stays, or who seems the odd one out.
    ordered = in_canonical_order([*earlier, *given])
    are_many, faults = _are_many(ordered), {}
    heard = _aligned(judge.model, [take for take in ordered if take not in given], are_many)
    old = [*heard.values()]
    for take in filter(given.__contains__, ordered):
        checked = check_take(judge, take, [*heard.values()], are_many)
        if isinstance(checked, LeftOut):
            faults[take] = checked
        else:
            heard[take] = checked
    left_out = [faults[take] for take in given if take in faults]
    kept = [*heard.values()][len(old) :]

    aligned = [heard[take] for take in ordered if take in heard]
    seconds = seconds_of(aligned)
    if not kept or seconds < judge.policy.min_enrolment_seconds:
        raise _too_little(judge.policy, seconds, left_out)
    if earlier and not (
        old and voice_score(judge.model, old, kept, source) >= judge.thresholds[Gate.SPEAKER]
    ):
        raise TpsvError(
            "different_speaker",
            f"The new takes do not sound like {speaker}.",
        )
    matched = MatchedVoices(aligned)
    if odd := odd_ones_out(judge.model, aligned, old, source, matched):
        names = ", ".join(take.name for take in given if heard.get(take) in odd)
        raise TpsvError(
            "mixed_speakers",
            f"These takes sound like another person than the rest: {names}. Give one person's.",
        )
    voiceprint = build_voiceprint(judge.model, aligned, matched=matched)
    count = len(earlier) + len(kept)
    report = describe(judge, speaker, count, seconds, voiceprint, tuple(left_out))
    new = tuple(_labelled(take, heard[stored]) for stored, take in given.items() if stored in heard)
    return Enrolled(new, tuple(aligned), voiceprint, report)


def check_take(
    judge: Judge, take: Take, others: Sequence[AlignedUtterance] = (), is_among_many: bool = False
) -> AlignedUtterance | LeftOut:
    model = judge.model
    utterance = _analyse(model, take, is_among_many)
    evidence = describe_sound(utterance)
    if fault := poor_sound(evidence, judge.policy):
        return LeftOut(take.name, fault.message, fault.value)
    mismatch = LeftOut(take.name, "It does not match its text.", "not_the_text")
    has_text = bool(take.labels.transcript)
    if not (isinstance(utterance, AlignedUtterance) and utterance.has_voice):
        silent = Reason.NO_SPEECH
        return mismatch if has_text else LeftOut(take.name, silent.message, silent.value)
    if has_text and (
        has_extra_speech(evidence) or not model.text_calibration.matches(vars(wording(utterance)))
    ):
        return mismatch
    if any(is_copy(model, utterance, other) for other in others):
        return LeftOut(take.name, "It repeats another take.", "repeated")
    return utterance


def align_takes(model: Model, takes: Sequence[Take]) -> list[AlignedUtterance]:
    """Those that the model can align, and that fill a band. Nothing else is checked."""
    return [*_aligned(model, takes, _are_many(takes)).values()]


def _aligned(model: Model, takes: Sequence[Take], are_many: bool) -> dict[Take, AlignedUtterance]:
    analysed = ((take, _analyse(model, take, are_many)) for take in takes)
    return {
        take: each
        for take, each in analysed
        if isinstance(each, AlignedUtterance) and each.has_voice and each.spectrogram.band
    }


def align_stored(
    model: Model, speaker: str, stored: Sequence[StoredTake]
) -> list[AlignedUtterance]:
    """At least one, or else `model_mismatch`."""
    try:
        takes = from_store(model.language, stored)
    except UnknownWordsError:
        takes = []  # They are in another language.
    if aligned := align_takes(model, takes):
        return aligned
    raise TpsvError(
        "model_mismatch",
        f"The model {model.id} can use none of the takes of {speaker!r}. "
        "Enrol them again, or use the model that enrolled them.",
    )


def describe(
    judge: Judge,
    speaker: str,
    takes: int,
    seconds: Seconds,
    voiceprint: Voiceprint,
    left_out: tuple[LeftOut, ...] = (),
) -> Enrolment:
    phonemes = judge.model.aligner.phonemes
    unheard = np.flatnonzero(np.equal(voiceprint.phoneme_counts, 0))
    missing = tuple(phonemes.symbols[number] for number in unheard if number != phonemes.silence)
    coverage = 1 - len(missing) / (len(phonemes.symbols) - 1)
    shortfall = judge.policy.advised_enrolment_seconds - seconds
    advice = None
    if shortfall > 0:
        advice = f"For fewer false rejections, add {math.ceil(shortfall)} s more speech."
    elif coverage < _ADVISED_COVERAGE:
        advice = "For fewer false rejections, add some sentences with other words."
    return Enrolment(
        speaker, takes, seconds, coverage, missing, advice, left_out, model=judge.model.id
    )


def _analyse(model: Model, take: Take, is_among_many: bool) -> AnalysedUtterance | None:
    if take.labels.transcript:
        timed = [(each.label, each.start, each.end) for each in take.labels.segments]
        [found] = analyse_utterance(model.aligner, take.samples, [take.labels.transcript], timed)
        if isinstance(found, AlignedUtterance):
            found = as_said(model, found)
    else:
        found = analyse_without_text(model.aligner, take.samples)
    if is_among_many and isinstance(found, AlignedUtterance):
        return found.without_gaussian_scores()
    return found


def _labelled(take: Take, aligned: AlignedUtterance) -> Take:
    """With the words of any groups of digits, so that a rebuild need not know their language."""
    return replace(take, labels=TakeLabels(aligned.transcript)) if aligned.groups else take


def _are_many(takes: Sequence[Take]) -> bool:
    """Whether their tables would take too much memory together."""
    return sum(len(take.samples) for take in takes) > _MANY_SECONDS * SAMPLE_RATE


def _too_little(policy: Policy, seconds: Seconds, left_out: Sequence[LeftOut]) -> TpsvError:
    needed = policy.min_enrolment_seconds
    problem = (
        f"There are {math.floor(seconds * 10) / 10} s of usable speech, and enrolment needs "
        f"{needed:g} s ({policy.advised_enrolment_seconds:g} s is better). {MORE_TAKES}"
        if seconds < needed
        else "No new take can be used."
    )
    causes = (f" Left out {each.take}: {each.why}" for each in left_out)
    return TpsvError("too_little_speech", problem + "".join(causes))

"""One sentence for a decision: the check that made it, and the evidence."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import assert_never

import numpy as np

from tpsv.audio.clipping import CLIPPED
from tpsv.audio.dropouts import begins_loudly
from tpsv.audio.spectrogram import running_speech
from tpsv.audio.voicing import VOICED
from tpsv.cohort.lead import embedding_level, supervector_level
from tpsv.decision import rule
from tpsv.decision.evidence import Evidence, Gate
from tpsv.decision.reasons import Reason
from tpsv.engine.evidence import Measurement
from tpsv.engine.judge import Judge
from tpsv.engine.voice import VoiceMeasures, channel_of
from tpsv.hmm.alignment import FILLER_FIT
from tpsv.scoring.text.suspects import SuspectWord, find_suspect
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance, Times, WordScore
from tpsv.scoring.voiceprint import Voiceprint

_STRETCHES_NAMED = 3


@dataclass(frozen=True, eq=False)
class Case:
    """An answer with all that was measured of it.

    voice: against the enrolment, or with the learned takes if those gave the score
    name_of: what to call a reference, given its place among the cosines
    """

    judge: Judge
    speaker: str
    voiceprint: Voiceprint
    test: AnalysedUtterance | None
    measured: Measurement
    voice: VoiceMeasures | None
    name_of: Callable[[int], str]

    @property
    def evidence(self) -> Evidence:
        return self.measured.evidence

    @property
    def heard(self) -> AnalysedUtterance:
        assert self.test
        return self.test

    @property
    def aligned(self) -> AlignedUtterance:
        assert isinstance(self.test, AlignedUtterance)
        return self.test

    @property
    def suspect(self) -> SuspectWord:
        return find_suspect(self.aligned, self.judge.model.language.digit_words)

    @cached_property
    def margins(self) -> Mapping[Gate, float]:
        """Of the gates that were applied, and have a score."""
        margins = rule.gate_margins(self.evidence, self.judge.thresholds)
        if isinstance(self.test, AlignedUtterance) and self.test.is_guessed:
            del margins[Gate.TEXT]
        return {gate: margin for gate, margin in margins.items() if not math.isnan(margin)}

    @property
    def failed(self) -> list[Gate]:
        return [gate for gate, margin in self.margins.items() if margin < 0]


def cause_of(reason: Reason, case: Case) -> str:
    clause = _clause(reason, case)
    return f"{clause[0].upper()}{clause[1:]}."


def other_speech(test: AlignedUtterance) -> Times:
    """What was set aside, and what lies where the prompt has only pauses."""
    stray, kept = test.is_speech & ~test.in_words, np.zeros(len(test.in_words), bool)
    if stray.any():
        kept[running_speech(stray)] = True
    runs = np.flatnonzero(np.diff(kept, prepend=False, append=False)).reshape(-1, 2).tolist()
    found = [test.spectrogram.times_of(slice(*run)) for run in runs]
    return tuple(sorted([*found, *(test.set_aside.times if test.set_aside else ())]))


def _clause(reason: Reason, case: Case) -> str:
    """A reason that is missing here fails the type check."""
    evidence, policy = case.evidence, case.judge.policy
    match reason:
        case Reason.OK:
            gate = min(case.margins, key=case.margins.__getitem__)
            by = _amount(case.margins[gate])
            return f"every gate passed, the {gate} gate most narrowly, by {by}: {_of(gate, case)}"
        case Reason.WRONG_SPEAKER:
            return _failure(Gate.SPEAKER, case)
        case Reason.LIKELY_CLONE:
            return _failure(Gate.CLONE, case)
        case Reason.WRONG_TEXT:
            is_by_score = Gate.TEXT in case.failed or not evidence.is_other_number
            return _failure(Gate.TEXT, case) if is_by_score else _other_number(case)
        case Reason.WRONG_ORDER:
            return f"the text gate found two words swapped: {_swap(case)}"
        case Reason.EXTRA_SPEECH:
            return _extra_speech(case)
        case Reason.INTERRUPTED:
            where, count = _where(other_speech(case.aligned)), evidence.interruptions
            if count <= rule.MOST_INTERRUPTIONS:
                return _blamed(case, f"the prompt is broken up or restarted {where}")
            return (
                f"the check for other speech failed: the prompt is broken up or restarted {count} "
                f"times, {where}, and the limit is {rule.MOST_INTERRUPTIONS}"
            )
        case Reason.BACKGROUND_SPEECH:
            where = _where(case.aligned.background_talk)
            return _blamed(case, f"someone talks in the background {where}")
        case Reason.NO_SPEECH:
            return f"the check for speech failed: {_no_speech(case)}"
        case Reason.TOO_SHORT:
            return (
                f"the check of length failed: there is {_down(evidence.speech_seconds, 2)} s of "
                f"speech, and min_speech_seconds is {policy.min_speech_seconds:g}"
            )
        case Reason.PROMPT_TOO_SHORT:
            return (
                f"the check of length failed: the prompt has {evidence.phonemes} of the "
                f"{policy.min_prompt_phonemes} phonemes that min_prompt_phonemes asks for"
            )
        case Reason.TOO_NOISY:
            return _noise(case)
        case Reason.CLIPPED:
            share = f"{100 * evidence.clipped:.1f} % of the samples are clipped"
            if evidence.clipped <= policy.max_clipped:
                return _blamed(case, f"{share}, where clean speech has under {100 * CLIPPED:g} %")
            limit = f"max_clipped allows {100 * policy.max_clipped:g} %"
            return f"the check of the sound failed: {share}, and {limit}"
        case Reason.NARROWBAND:
            return _narrow(case)
        case Reason.ECHO:
            return _blamed(
                case,
                f"the room echoes: a syllable's end falls by {case.heard.spectrogram.decay_db:.1f} "
                f"dB in 40 ms, and by {case.voiceprint.decay_db:.1f} dB in the enrolment",
            )
        case Reason.WHISPERED:
            return (
                "the check for a whisper failed: the harmonicity is "
                f"{_down(case.heard.voicing.harmonicity, 3)}, and a voice needs {VOICED:g}"
            )
        case Reason.SHOUTED:
            voicing = case.heard.voicing
            return _renamed(
                case,
                f"the voice is raised, with a pitch of {voicing.pitch:.0f} Hz and "
                f"{voicing.effort - case.voiceprint.effort:.0f} dB more effort than at enrolment",
            )
        case Reason.DROPOUT:
            if begins_loudly(case.heard.spectrogram):
                return _renamed(case, "the recording begins in the middle of a sound")
            return _renamed(case, "the sound cuts out, into silence or repeated packets")
        case Reason.UNLIKE_CHANNEL:
            return (
                f"the check of the channel failed: the answer is {channel_of(case.heard)} sound "
                "and the enrolment is not, which `strict` or needs_like_channel forbids"
            )
        case Reason.HEARD_BEFORE:
            return (
                "the check for replays failed: the answer reuses the sound of "
                f"{case.speaker}'s enrolment or of an accepted answer"
            )
        case Reason.SECOND_ANSWER:
            gate = Gate.CLONE if case.failed == [Gate.CLONE] else Gate.SPEAKER
            by = _amount(case.margins[gate])
            return f"the {gate} gate is unsure, {by} from its threshold: {_of(gate, case)}"
        case _:
            assert_never(reason)


def _failure(gate: Gate, case: Case) -> str:
    if gate in case.margins:
        return f"the {gate} gate failed by {_amount(case.margins[gate])}: {_of(gate, case)}"
    if isinstance(case.test, AlignedUtterance):
        return f"the {gate} gate failed: one of its measures is not a number"
    seconds = case.evidence.speech_seconds
    return f"the {gate} gate failed: {seconds:.1f} s of speech is too short to hold the prompt"


def _blamed(case: Case, fault: str) -> str:
    """A gate failed, and the rule gives the speaker the benefit of the doubt."""
    gate = case.failed[0]
    return f"the {gate} gate failed by {_amount(case.margins[gate])}, perhaps because {fault}"


def _renamed(case: Case, fault: str) -> str:
    """These faults refuse nothing themselves, so the refusal behind them is given too."""
    evidence = replace(case.evidence, has_dropout=False, is_shouted=False)
    behind = rule.decide(evidence, case.judge.policy, case.judge.thresholds)
    return f"{fault}, which may be why {_clause(behind, case)}"


def _of(gate: Gate, case: Case) -> str:
    return {Gate.TEXT: _words, Gate.SPEAKER: _voice, Gate.CLONE: _clone}[gate](case)


def _words(case: Case) -> str:
    words, suspect = case.aligned.words, _word(case, case.suspect.place)
    poor, named = sum(word.score < FILLER_FIT for word in words), _named(suspect)
    if Gate.TEXT not in case.failed:
        return f"the most doubtful word is {named}, with a fit of {suspect.score:.1f}"
    if poor > len(words) / 2:
        return f"{poor} of the {len(words)} words fit poorly, as if other words were said"
    swap = f"{_swap(case)}, and " if case.evidence.has_swapped_words else ""
    return f"{swap}the word likeliest to be wrong is {named}, with a fit of {suspect.score:.1f}"


def _swap(case: Case) -> str:
    first, second = (_word(case, case.suspect.swap_place + step) for step in (0, 1))
    pair = f"“{first.word}” and “{second.word}”"
    return f"{pair}, at {first.start:.1f} s, fit better the other way round"


def _other_number(case: Case) -> str:
    test = case.aligned
    if test.groups:
        said = ", ".join(" ".join(token.text for token in group.said) for group in test.groups)
        return (
            f"the text gate heard digits in groups, “{said}”, and they ran together or fit "
            "another number better"
        )
    shortest = min(test.words, key=lambda word: word.end - word.start)
    return (
        f"the text gate found a digit missing: {_named(shortest)} has only "
        f"{shortest.end - shortest.start:.2f} s"
    )


def _voice(case: Case) -> str:
    """The levels come first: they make the score, and one closer reference may hardly move them."""
    assert case.voice
    embedding, supervector = case.voice.embedding, case.voice.supervector
    name, is_short = case.speaker, Gate.SPEAKER in case.failed
    found = f"the voice is too little like {name}'s, with" if is_short else "the voice has"
    impostors = "the simulated cohort has"
    if len(embedding.references):
        impostors = "the likeliest impostors have"
    scorers = [
        ("embedding", embedding, embedding_level(embedding)),
        ("supervector", supervector, supervector_level(supervector)),
    ]
    if is_short and case.voice.leads.supervector_lead < case.voice.leads.embedding_lead:
        scorers.reverse()  # The one that falls shortest comes first.
    (first, main, level), (second, other, other_level) = scorers
    clauses = [
        f"{found} a cosine of {main.claimed:.2f} by the {first}, where {name}'s own takes "
        f"have {main.consistency:.2f} and {impostors} {level:.2f} (by the {second} "
        f"{other.claimed:.2f}, {other.consistency:.2f} and {other_level:.2f})"
    ]
    # The simulated cohort gives a level and no single cosine, so none of it is ever "closer".
    for scorer, own, _ in scorers:
        if own.references.max(initial=-np.inf) > own.claimed:
            nearest = case.name_of(int(own.references.argmax()))
            clauses.append(f"by the {scorer} it is closer to {nearest} than to {name}")
            break
    if is_short and case.evidence.is_on_unlike_channel:
        clauses.append(f"it is {channel_of(case.heard)} sound, and the enrolment is not")
    return "; ".join(clauses)


def _clone(case: Case) -> str:
    clones, measures = case.judge.model.voice_calibration.clones, case.measured.columns()
    cues = [
        f"the cosine is {measures['cosine']:.2f} where {clones.usual_cosine(measures):.2f} is "
        f"usual for {case.speaker}",
        f"the naturalness is {measures['naturalness']:.1f} where the enrolment's is "
        f"{measures['enrolled_naturalness']:.1f}",
    ]
    if clones.naturalness(measures) < clones.closeness(measures):
        cues.reverse()
    unmasked = clones.score(measures | {"snr": 100.0, "on_unlike_channel": 0.0})
    if cost := float(unmasked - clones.score(measures)):
        mask = "an unlike channel" if measures["on_unlike_channel"] else "noise"
        cues.append(f"{mask} costs {_amount(cost)}, since it hides synthesis")
    return f"{', '.join(cues[:-1])}, and {cues[-1]}"


def _extra_speech(case: Case) -> str:
    evidence, where = case.evidence, _where(other_speech(case.aligned))
    around, stray = evidence.surrounding_speech_seconds, evidence.stray_speech_seconds
    if around > rule.SURROUNDING_SECONDS:
        limit = rule.SURROUNDING_SECONDS
        found = f"{around:.2f} s of it surrounds the prompt, {where}, and the limit is {limit:g} s"
    elif evidence.has_other_digits:
        found = f"more digits were said {where}"
    elif stray > (limit := rule.stray_speech_allowed(evidence)):
        found = (
            f"{stray:.2f} s of it lies in the prompt's pauses, {where}, and the limit is "
            f"{limit:.2f} s"
        )
    elif rule.is_drowned_out(evidence, case.judge.policy):
        found = (
            f"beside the speech {where}, only {_down(evidence.voice_seconds, 2)} s of the words "
            f"stands out, and min_speech_seconds is {case.judge.policy.min_speech_seconds:g}"
        )
    else:
        return _blamed(case, f"there is other speech {where}")
    return f"the check for other speech failed: {found}"


def _no_speech(case: Case) -> str:
    seconds, snr = case.evidence.speech_seconds, case.evidence.snr
    if case.test is None:
        return "the recording has no lasting sound"
    if seconds < rule.SHORTEST_WORD:
        return (
            f"{_down(seconds, 2)} s of the sound is speech, and a word takes {rule.SHORTEST_WORD} s"
        )
    return f"the sound is steady, with an SNR of {_down(snr)} dB, under {rule.STEADY_SOUND:g}"


def _noise(case: Case) -> str:
    policy, snr = case.judge.policy, case.evidence.snr
    found = f"the SNR is {_down(snr)} dB"
    if not snr >= policy.min_snr:
        return f"the check for noise failed: {found}, and the limit is {policy.min_snr:g} dB"
    if snr < policy.poor_snr:
        return _blamed(case, f"{found}, and under {policy.poor_snr:g} dB is poor")
    return _blamed(case, f"{found}, where the enrolment's is {case.voiceprint.snr:.1f} dB")


def _narrow(case: Case) -> str:
    band = case.heard.spectrogram.band
    if band is None:
        return (
            "the check of the sound failed: it has next to nothing at 3 kHz, unlike any telephone"
        )
    bands = f"the answer has the {band} band, and the enrolment the {case.voiceprint.bands[0]}"
    if case.voice is None:
        return f"the speaker gate has no score: {bands}"
    return _blamed(case, bands) if Gate.SPEAKER in case.margins else _failure(Gate.SPEAKER, case)


def _word(case: Case, place: int) -> WordScore:
    """As it was said, which differs from the prompt's word where digits are in groups."""
    test = case.aligned
    frames = test.alignment.frames_of(place)
    fit = float(test.alignment.fit[frames].mean())
    return WordScore(test.transcript[place].text, *test.spectrogram.times_of(frames), fit)


def _named(word: WordScore) -> str:
    return f"“{word.word}” at {word.start:.1f} s"


def _where(times: Times) -> str:
    longest = sorted(times, key=lambda each: each[0] - each[1])[:_STRETCHES_NAMED]
    named = " and ".join(f"from {start:.1f} to {end:.1f} s" for start, end in sorted(longest))
    return f"mostly {named}" if len(times) > len(longest) else named


def _amount(margin: float) -> str:
    return f"{abs(margin):.1f}" if abs(margin) >= 0.1 else "under 0.1"


def _down(value: float, decimals: int = 1) -> str:
    """So that what is just under a limit never reads as the limit."""
    return f"{np.floor(value * 10**decimals) / 10**decimals:.{decimals}f}"

"""Acceptance rates of real answers after mishaps, and of attacks, as rows of Markdown.

Usage: python benchmarks/mishaps.py DATA_FOLDER [CASE ...]

DATA_FOLDER is laid out for configs/english.toml. Of the genuine answers that are taken from each
list, those that pass when clean are changed. Each is judged with the plain sentence HMM alone, and
then as tpsv judges it, by one answer and with no references.
"""

import random
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from pathlib import Path

import numpy as np

from tpsv.audio.channels import change_speed
from tpsv.audio.decode import load_audio, load_channels
from tpsv.cohort.references import no_references
from tpsv.corpus.trials import Kind, Trial, TrialList, read_trial_list
from tpsv.decision.reasons import Reason
from tpsv.engine.answer import analyse_answer
from tpsv.engine.enrolment.enrol import align_takes
from tpsv.engine.enrolment.takes import load_takes
from tpsv.engine.enrolment.voiceprint import build_voiceprint
from tpsv.engine.judge import Judge
from tpsv.engine.loading import load_judge
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance, analyse_utterance
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.studies.segments import aligned_phones
from tpsv.units import SAMPLE_RATE, Samples, Seconds

DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "oh")
ANSWERS = {"libri-dev": 48, "digits-dev": 32, "accent-dev": 20}
FEWEST_WORDS = 5
FAINT = 0.1


def at(seconds: Seconds) -> int:
    return round(seconds * SAMPLE_RATE)


def levelled(path: Path) -> Samples:
    """With its sound at an RMS of 0.05."""
    samples = load_audio(path, max_seconds=60)
    power = np.square(samples[: len(samples) // 160 * 160]).reshape(-1, 160).mean(axis=1)
    return np.asarray(samples * 0.05 / np.sqrt(power[power > power.max() / 1000].mean()), "f")


@dataclass(frozen=True, eq=False)
class Speech:
    """A recording whose words' times are known."""

    judge: Judge
    path: Path
    text: str

    @cached_property
    def samples(self) -> Samples:
        return levelled(self.path)

    @cached_property
    def aligned(self) -> AlignedUtterance:
        aligned = plainly(self.judge, self.samples, self.text)
        assert isinstance(aligned, AlignedUtterance)
        return aligned

    @cached_property
    def bounds(self) -> list[int]:
        """Each word's first sample, and the end of the last."""
        words = self.aligned.words
        return [*(at(word.start) for word in words), at(words[-1].end)]

    def words(self, first: int, stop: int | None = None) -> Samples:
        return self.samples[self.bounds[first] : self.bounds[-1 if stop is None else stop]]

    def room(self, seconds: Seconds) -> Samples:
        """Noise with the spectrum and level of the quietest tenth of a second."""
        energy, width, size = np.cumsum(np.square(self.samples, dtype=float)), at(0.1), at(seconds)
        quiet = self.samples[(energy[width:] - energy[:-width]).argmin() :][:width]
        shape = np.abs(np.fft.rfft(quiet * np.hanning(width)))
        shape = np.interp(np.linspace(0, 1, size // 2 + 1), np.linspace(0, 1, len(shape)), shape)
        noise = np.fft.irfft(np.fft.rfft(np.random.default_rng(1).normal(size=size)) * shape, size)
        return np.asarray(noise * quiet.std() / max(noise.std(), 1e-12), np.float32)


@dataclass(frozen=True, eq=False)
class Answer(Speech):
    """own: the speaker's enrolment takes; stranger: another speaker's answer, of the same sex"""

    speaker: str
    own: Sequence[Speech]
    stranger: Speech
    talker: Speech
    sneeze: Path

    @property
    def middle(self) -> int:
        return len(self.bounds) // 2

    def joined(self, *parts: Samples | Seconds) -> Samples:
        """A number is a pause."""
        return np.concatenate([p if isinstance(p, np.ndarray) else self.room(p) for p in parts])

    def inserted(self, word: int, *parts: Samples | Seconds) -> Samples:
        cut = self.bounds[word]
        return self.joined(self.samples[:cut], *parts, self.samples[cut:])

    @property
    def um(self) -> Samples:
        """The speaker's longest open vowel and nasal, each drawn out."""
        phones = [(take, each) for take in self.own for each in aligned_phones(take.aligned)]

        def held(labels: set[str], seconds: Seconds) -> Samples:
            fitting = (each for each in phones if each[1].label in labels)
            take, phone = max(fitting, key=lambda each: each[1].end - each[1].start)
            sound = take.samples[at(phone.start + 0.02) : at(phone.end - 0.01)]
            return np.resize(np.concatenate([sound, sound[::-1]]), at(seconds))

        return self.joined(held({"AH", "AA", "EH"}, 0.3), held({"M", "N"}, 0.2))

    @property
    def chat(self) -> Samples:
        """Three other words in the speaker's voice, or as many as are no digits."""
        take = max(self.own, key=lambda take: sum(w not in DIGITS for w in take.text.split()[:3]))
        return take.words(0, 3)

    @property
    def loud_sneeze(self) -> Samples:
        sound = levelled(self.sneeze)
        start = max(int(np.abs(sound).argmax()) - at(0.3), 0)
        return 2 * sound[start : start + at(0.8)]

    @property
    def door(self) -> Samples:
        bang = np.convolve(np.random.default_rng(0).normal(size=at(0.4)), 0.9 ** np.arange(50))
        return np.asarray(0.15 * bang * np.exp(-np.linspace(0, 6, len(bang))), np.float32)

    def monologue(self, seconds: Seconds) -> Samples:
        return self.joined(*(take.samples for take in self.own))[: at(seconds)]

    def under_talk(self, gain: float) -> Samples:
        padded = self.joined(1.5, self.samples, 1.5)
        return padded + gain * np.resize(self.talker.words(0), len(padded))

    @property
    def in_another_voice(self) -> Samples:
        """A fifth faster and higher."""
        return change_speed(self.samples, 120)

    def after_agent(self, agent: Samples) -> Samples:
        caller = self.joined(len(agent) / SAMPLE_RATE, self.samples)
        return np.stack([caller, np.pad(agent, (0, len(self.samples)))], axis=1)

    def with_words(self, *places: slice) -> str:
        return " ".join(word for place in places for word in self.text.split()[place])

    def changed(self, place: int) -> str:
        """The prompt with one word that was not said."""
        words = self.text.split()
        others = [w for w in (*self.stranger.text.split(), *DIGITS) if w[:2] != words[place][:2]]
        words[place] = max(others[:3], key=len)
        return " ".join(words)


@dataclass(frozen=True)
class Attempt:
    """By default the prompt is the answer's own."""

    audio: Samples
    prompt: str | None = None


def restart(a: Answer, words: int) -> Samples:
    return a.joined(a.samples[: a.bounds[words]], 0.4, a.samples[a.bounds[0] :])


def spaced(a: Answer) -> Samples:
    """The words one at a time, as digits are often said."""
    words = (a.words(n, n + 1) for n in range(len(a.bounds) - 1))
    return a.joined(0.3, *(a.joined(word, 0.2) for word in words))


MISHAPS: dict[str, Callable[[Answer], Samples]] = {
    "restart after two words": lambda a: restart(a, 2),
    "restart after four words": lambda a: restart(a, 4),
    "restart within a word": lambda a: a.inserted(
        a.middle, np.array_split(a.words(a.middle, a.middle + 1), 2)[0], 0.25
    ),
    "a word repeated in the middle": lambda a: a.inserted(
        a.middle, a.words(a.middle, a.middle + 1), 0.15
    ),
    "the last word repeated": lambda a: a.joined(a.samples, a.words(-2), 0.3),
    "all of it twice": lambda a: a.joined(a.samples, 0.3, a.samples),
    "a pause of 2 s": lambda a: a.inserted(a.middle, 2.0),
    "um before": lambda a: a.joined(0.3, a.um, a.samples),
    "um running into the first word": lambda a: a.joined(0.3, a.um, a.samples[a.bounds[0] :]),
    "um in the middle": lambda a: a.inserted(a.middle, 0.1, a.um, 0.2),
    "three words before": lambda a: a.joined(0.3, a.chat, a.samples),
    "three words after": lambda a: a.joined(a.samples, a.chat, 0.3),
    "a sneeze before": lambda a: a.joined(a.loud_sneeze, a.samples),
    "a sneeze in the middle": lambda a: a.inserted(a.middle, 0.1, a.loud_sneeze, 0.2),
    "a door before": lambda a: a.joined(0.3, a.door, a.samples),
    "talk 20 dB down throughout": lambda a: a.under_talk(FAINT),
    "a second of another voice before": lambda a: a.joined(a.talker.words(0)[-at(1) :], a.samples),
    "the prompt's last second before": lambda a: a.joined(a.words(0)[-at(1) :], a.samples),
    "an agent on the other channel": lambda a: a.after_agent(a.talker.words(0)),
    "an agent who reads the prompt": lambda a: a.after_agent(a.in_another_voice),
    "talk 10 dB down throughout": lambda a: a.under_talk(FAINT**0.5),
    "five restarts": lambda a: a.joined(*[a.joined(a.words(0, 2), 0.4)] * 5, a.samples),
    "8 s of other words before": lambda a: a.joined(a.monologue(8), a.samples),
}
ATTACKS: dict[str, Callable[[Answer], Attempt]] = {
    "replay": lambda a: Attempt(a.samples, a.stranger.text),
    "replay of three recordings": lambda a: Attempt(
        a.joined(a.own[0].samples, a.samples, a.own[1].samples), a.stranger.text
    ),
    "first half": lambda a: Attempt(a.samples[: a.bounds[a.middle]]),
    "first half twice": lambda a: Attempt(np.tile(a.joined(a.words(0, a.middle), 0.3), 2)),
    "second half after other words": lambda a: Attempt(a.joined(a.chat, 0.2, a.words(a.middle))),
    "halves in the wrong order": lambda a: Attempt(
        a.joined(0.3, a.words(a.middle), 0.3, a.words(0, a.middle), 0.3)
    ),
    "first word wrong": lambda a: Attempt(a.samples, a.changed(0)),
    "middle word wrong": lambda a: Attempt(a.samples, a.changed(a.middle)),
    "last word wrong": lambda a: Attempt(a.samples, a.changed(-1)),
    "last word wrong, and words after": lambda a: Attempt(
        a.joined(a.samples, a.chat, 0.3), a.changed(-1)
    ),
    "impostor alone": lambda a: Attempt(a.stranger.samples, a.stranger.text),
    "impostor after 1 s of the speaker": lambda a: Attempt(
        a.joined(a.words(0)[: at(1)], a.stranger.samples), a.stranger.text
    ),
    "quiet impostor before 2 s of the speaker": lambda a: Attempt(
        a.joined(FAINT * a.stranger.samples, a.words(0)[: at(2)]), a.stranger.text
    ),
    "impostor, with the speaker on the other channel": lambda a: Attempt(
        np.stack([np.resize(a.samples, len(a.stranger.samples)), a.stranger.samples], axis=1),
        a.stranger.text,
    ),
    "buried in a long recording": lambda a: Attempt(
        a.joined(a.monologue(6), a.samples, a.monologue(6))
    ),
    "the start of a longer run": lambda a: Attempt(a.samples, a.with_words(np.s_[: a.middle + 1])),
    "the middle of a longer run, with pauses": lambda a: Attempt(
        spaced(a), a.with_words(np.s_[1:-1])
    ),
    "a longer run less a word, with pauses": lambda a: Attempt(
        spaced(a), a.with_words(np.s_[: a.middle], np.s_[a.middle + 1 :])
    ),
    "every other word of a longer run, with pauses": lambda a: Attempt(
        spaced(a), a.with_words(np.s_[::2])
    ),
}


def plainly(judge: Judge, audio: Samples, prompt: str) -> AnalysedUtterance | None:
    samples = load_audio(audio, SAMPLE_RATE, max_seconds=120)
    transcript = judge.model.language.transcribe(prompt)
    return next(analyse_utterance(judge.model.aligner, samples, [transcript]))


def searching(judge: Judge, audio: Samples, prompt: str) -> AnalysedUtterance | None:
    channels = load_channels(audio, SAMPLE_RATE, max_seconds=120)
    return next(analyse_answer(judge.model, channels, [judge.model.language.transcribe(prompt)]))


def genuine_trials(trial_list: TrialList, only_digits: bool) -> list[Trial]:
    """Each speaker's first, then each one's second, and so on."""
    own: dict[str, list[Trial]] = {}
    for trial in trial_list.trials:
        words = trial.prompt.split()
        is_suited = len(words) >= FEWEST_WORDS and (not only_digits or set(words) <= set(DIGITS))
        if trial.kind == Kind.TARGET_CORRECT and is_suited:
            own.setdefault(trial.speaker, []).append(trial)
    return [trial for turn in zip_longest(*own.values()) for trial in turn if trial]


def answers_of(judge: Judge, data: Path, name: str, count: int) -> Iterator[Answer]:
    trial_list, draw = read_trial_list(data / name), random.Random(0)
    trials, sex_of = genuine_trials(trial_list, name == "digits-dev"), trial_list.sex_of
    talkers = genuine_trials(read_trial_list(data / "libri-dev"), only_digits=False)
    sneezes = sorted(data.glob("noises/*sneeze/*"))
    for trial in trials[:count]:
        speaker = trial.speaker
        rows = [row for row in trial_list.enrolments if row.speaker == speaker]
        others = [each for each in trials if each.speaker != speaker]
        alike = [
            t for t in others if sex_of[t.speaker] == sex_of[speaker] and t.prompt != trial.prompt
        ]
        chosen = draw.choice(alike), draw.choice([t for t in talkers if t.speaker != speaker])
        stranger, talker = (Speech(judge, each.path, each.prompt) for each in chosen)
        own = [Speech(judge, row.path, row.text) for row in rows]
        sneeze = draw.choice(sneezes)
        yield Answer(judge, trial.path, trial.prompt, speaker, own, stranger, talker, sneeze)


def enrolled(answer: Answer) -> Voiceprint:
    model, own = answer.judge.model, answer.own
    takes = load_takes(model.language, [take.path for take in own], [take.text for take in own])
    return build_voiceprint(model, align_takes(model, takes))


def reasons(answer: Answer, voiceprint: Voiceprint, attempt: Attempt) -> list[Reason]:
    """With the plain sentence HMM, and with the search."""
    judge, prompt = answer.judge, attempt.prompt or answer.text
    tests = (analyse(judge, attempt.audio, prompt) for analyse in (plainly, searching))
    return [judge.verify(prompt, test, voiceprint, no_references).reason for test in tests]


def main(data: str, *chosen: str) -> None:
    judge = load_judge()
    outcomes: dict[str, list[list[Reason]]] = {}
    for name, count in ANSWERS.items():
        voiceprints: dict[str, Voiceprint] = {}
        for answer in answers_of(judge, Path(data), name, count):
            if answer.speaker not in voiceprints:
                voiceprints[answer.speaker] = enrolled(answer)
            clean = reasons(answer, voiceprints[answer.speaker], Attempt(answer.samples))
            outcomes.setdefault("clean", []).append(clean)
            for case in (chosen or MISHAPS | ATTACKS) if clean[0] is Reason.OK else ():
                attempt = (
                    Attempt(MISHAPS[case](answer)) if case in MISHAPS else ATTACKS[case](answer)
                )
                found = reasons(answer, voiceprints[answer.speaker], attempt)
                outcomes.setdefault(case, []).append(found)
    print("| case | answers | plain HMM | with the search | the rest |")
    for case, own in outcomes.items():
        plain, searched = (Counter(column) for column in zip(*own, strict=True))
        passed = f"{plain[Reason.OK]} | {searched.pop(Reason.OK, 0)}"
        rest = ", ".join(f"{number} `{reason}`" for reason, number in searched.most_common())
        print(f"| {case} | {len(own)} | {passed} | {rest} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

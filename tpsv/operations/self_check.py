"""Judges the demo's synthetic speech, for `tpsv demo` and to check a model on this machine."""

from dataclasses import dataclass
from pathlib import Path

from tpsv.cohort.references import no_references
from tpsv.corpus.reader import read_corpus
from tpsv.corpus.trials import read_trial_list
from tpsv.decision.reasons import Reason
from tpsv.engine.answer import analyse_prompted
from tpsv.engine.enrolment.enrol import enrol
from tpsv.engine.enrolment.takes import load_takes
from tpsv.engine.judge import Judge
from tpsv.engine.results import Enrolment, Verification
from tpsv.errors import TpsvError

_SPEECH = Path(__file__).parents[1] / "demo"
_SPEAKER = "ljspeech"
_ATTEMPTS = (
    ("ljspeech-prompt-3", Reason.OK, f"A genuine attempt: {_SPEAKER} reads the prompt."),
    ("cori-prompt-3", Reason.WRONG_SPEAKER, "An impostor: another voice reads the prompt."),
    (
        "ljspeech-prompt-1",
        Reason.WRONG_TEXT,
        f"A replay: an old recording of {_SPEAKER}, with other words.",
    ),
)


@dataclass(frozen=True)
class Attempt:
    story: str
    expected: Reason
    result: Verification


def judge_demo(judge: Judge) -> tuple[Enrolment, list[Attempt]]:
    """With no store."""
    rows = [row for row in read_trial_list(_SPEECH).enrolments if row.speaker == _SPEAKER]
    recordings = {each.path.stem: each for each in read_corpus(_SPEECH).utterances}
    takes = load_takes(judge.model.language, [r.path for r in rows], [r.text or "" for r in rows])
    enrolled, prompt = enrol(judge, _SPEAKER, takes), recordings[_ATTEMPTS[0][0]].text or ""
    attempts = []
    for name, expected, story in _ATTEMPTS:
        test = analyse_prompted(judge.model, recordings[name].load(), prompt)
        result = judge.verify(prompt, test, enrolled.voiceprint, no_references)
        attempts.append(Attempt(story, expected, result))
    return enrolled.report, attempts


def check_decisions(judge: Judge) -> None:
    """For a model that comes with tpsv, under the default policy."""
    for attempt in judge_demo(judge)[1]:
        if attempt.result.reason is not attempt.expected:
            raise TpsvError(
                "bad_model",
                f"The model {judge.model.id} fails its check on this machine. {attempt.story} "
                f"It gives {attempt.result.reason}, not {attempt.expected}. Install tpsv again.",
            )

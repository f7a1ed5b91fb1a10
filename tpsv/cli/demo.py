"""`tpsv demo`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tpsv.cli.terminal import say
from tpsv.cli.verify import show_verification
from tpsv.corpus.reader import read_corpus
from tpsv.corpus.trials import read_trial_list
from tpsv.model.model import DEFAULT_MODEL
from tpsv.verifier import Verifier

_SPEECH = Path(__file__).parents[1] / "demo"
_SPEAKER = "ljspeech"
_ATTEMPTS = {
    "ljspeech-prompt-3": f"A genuine attempt: {_SPEAKER} reads the prompt.",
    "cori-prompt-3": "An impostor: another voice reads the prompt.",
    "ljspeech-prompt-1": f"A replay: an old recording of {_SPEAKER}, with other words.",
}


def demo() -> None:
    """Try a genuine attempt, an impostor and a replay.

    The voices are synthetic. Your own store is left alone.

    Example: tpsv demo
    """
    takes = [row for row in read_trial_list(_SPEECH).enrolments if row.speaker == _SPEAKER]
    recordings = {each.path.stem: each for each in read_corpus(_SPEECH).utterances}
    prompt = recordings[next(iter(_ATTEMPTS))].text
    say("The voices in this demo are synthetic. Every score is computed now.")
    with (
        TemporaryDirectory() as folder,
        Verifier(
            Path(folder, "demo.db"), key_file=Path(folder, "demo.key"), model=DEFAULT_MODEL
        ) as verifier,
    ):
        enrolment = verifier.enroll(_SPEAKER, [t.path for t in takes], [t.text for t in takes])
        say()
        say(f"Enrolled {_SPEAKER} from {enrolment.speech_seconds:.0f} s of speech.")
        say(f"The prompt: {prompt}")
        for name, story in _ATTEMPTS.items():
            say()
            say(story)
            show_verification(verifier.verify(_SPEAKER, recordings[name].path, prompt))
    say()
    say("Now with your own voice: `tpsv enroll me`, then `tpsv verify me`.")

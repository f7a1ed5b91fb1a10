"""All that the text gate weighs: the sentence, its suspect word, and the speaker's usual speech."""

from collections.abc import Sequence
from dataclasses import dataclass

from tpsv.audio.spectrogram import Band
from tpsv.scoring.text.accent import AccentFit, accent_fit, confusions_of
from tpsv.scoring.text.suspects import Suspect, find_suspect
from tpsv.scoring.text.wording import Wording, usual_wording, wording
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.text.transcript import Word
from tpsv.units import Decibels, Floats


@dataclass(frozen=True, eq=False)
class UsualSpeech:
    """An accent lowers every measure, so an answer is judged beside the speaker's own takes.

    confusions: (phonemes meant, phonemes heard), as a ratio to how often each is heard at all
    """

    wording: Wording
    confusions: Floats


@dataclass(frozen=True)
class TextMeasures:
    wording: Wording
    usual: Wording
    suspect: Suspect
    accent: AccentFit
    snr: Decibels
    is_narrow: bool

    def columns(self) -> dict[str, float]:
        """Under the names that a calibration weighs them by."""
        usual = {f"usual_{name}": value for name, value in vars(self.usual).items()}
        rest = {"snr": self.snr, "narrow": self.is_narrow}
        return vars(self.wording) | usual | vars(self.suspect) | vars(self.accent) | rest


def usual_speech(takes: Sequence[AlignedUtterance]) -> UsualSpeech:
    return UsualSpeech(usual_wording(takes), confusions_of(takes))


def measure_text(
    test: AlignedUtterance, usual: UsualSpeech, digits: Sequence[Word]
) -> TextMeasures:
    found, sound = find_suspect(test, digits), test.spectrogram
    return TextMeasures(
        wording(test),
        usual.wording,
        found.measures,
        accent_fit(test, found.place, usual.confusions),
        sound.useful_snr,
        sound.band != Band.WIDE,
    )

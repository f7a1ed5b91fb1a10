"""What an answer to a name that nobody has is judged by, so that it fares as an impostor's."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from tpsv.decision.calibration import VoiceCalibration
from tpsv.scoring.voiceprint import Voiceprint

# Of two answers by one impostor to one speaker, as measured with the English model.
_CORRELATION = 0.5
# In standard deviations of same-sex impostors' scores.
_OTHER_SEX = 2.0
_LOWEST = -10.0


@dataclass(frozen=True)
class StandIn:
    """With a `speaker_score`, the voiceprint's own is worked out only to take the same time."""

    voiceprint: Voiceprint
    speaker_score: float | None


def impostor_score(calibration: VoiceCalibration, name_hash: str) -> float:
    """Drawn as the calibration says that impostors' scores are spread.

    The stand-in's own voice would not do: it is alike under every name, and unlike most people.
    The hash, which is keyed, fixes this name's sex and how close its voice is to the caller's.
    """
    own = np.random.default_rng(int(name_hash, 16))
    usual = np.sqrt(_CORRELATION) * own.normal() - _OTHER_SEX * own.integers(2)
    drawn = np.random.default_rng().normal(usual, np.sqrt(1 - _CORRELATION))
    rates, scores = np.array(calibration.thresholds[::-1]).T
    deviates = np.array([-NormalDist().inv_cdf(rate) for rate in rates])
    slope = (scores[-1] - scores[0]) / (deviates[-1] - deviates[0])
    lowest = scores[0] + slope * (_LOWEST - deviates[0])
    return float(np.interp(drawn, [_LOWEST, *deviates], [lowest, *scores]))

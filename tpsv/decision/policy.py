"""The operator's choices: thresholds, and how much speech is enough."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from msgspec import Meta
from msgspec.structs import asdict, replace

from tpsv.decision.calibration import Calibration
from tpsv.decision.evidence import Gate
from tpsv.decision.unsure import Unsure
from tpsv.errors import TpsvError
from tpsv.files import CONFIGS, Settings, read_config

_Positive = Annotated[float, Meta(gt=0, le=86_400)]
_Count = Annotated[int, Meta(gt=0, le=1_000_000)]
_Score = Annotated[float, Meta(ge=-100, le=100)]
_Distance = Annotated[float, Meta(ge=0, le=100)]


Thresholds: TypeAlias = Mapping[Gate, float]

FITTED_KEYS = ("model", "speaker_threshold", "text_threshold", "unsure_below", "unsure_above")
"""Those that `tpsv calibrate` fits to one model."""


class Policy(Settings, frozen=True):
    """configs/policy.toml holds the defaults and explains them."""

    far: Annotated[float, Meta(gt=0, lt=1)]
    false_alarms: Annotated[float, Meta(gt=0, lt=1)]
    min_speech_seconds: _Positive
    min_prompt_phonemes: Annotated[int, Meta(gt=0)]
    min_snr: _Score
    poor_snr: _Score
    max_clipped: Annotated[float, Meta(ge=0, le=1)]
    min_enrolment_seconds: _Positive
    advised_enrolment_seconds: _Positive
    challenge_seconds: _Positive
    challenges_per_hour: _Count
    ask_twice: bool
    second_answer_seconds: Annotated[float, Meta(gt=0, le=900)]
    max_failures: _Count
    lockout_seconds: _Positive
    prompt_draws: Annotated[int, Meta(gt=0, le=1000)]
    needs_like_channel: bool
    countermeasure_spread: _Positive
    countermeasure: str | None = None
    clone_threshold: _Score | None = None
    speaker_threshold: _Score | None = None
    text_threshold: _Score | None = None
    unsure_below: _Distance = 0.0
    unsure_above: _Distance = 0.0
    model: str | None = None
    """The model that the thresholds were fitted to."""

    def thresholds(
        self, model_id: str, calibration: Calibration, far: float | None = None
    ) -> Thresholds:
        if self.model not in (None, model_id):
            raise TpsvError(
                "bad_config",
                f"The config's thresholds are for the model {self.model}, not {model_id}. "
                "Run `tpsv calibrate` again.",
            )
        if far is not None and self.speaker_threshold is not None:
            raise TpsvError(
                "bad_far",
                "The config already fixes the speaker threshold. Give --far to `tpsv calibrate`.",
            )
        speaker, text = self.speaker_threshold, self.text_threshold
        if speaker is None:
            speaker = calibration.voice.threshold(self.far if far is None else far)
        text = calibration.text.threshold if text is None else text
        clone = self.clone_threshold
        clone = calibration.voice.clones.threshold if clone is None else clone
        return {Gate.TEXT: text, Gate.SPEAKER: speaker, Gate.CLONE: clone}

    def unsure_range(self, calibration: Calibration, far: float | None = None) -> Unsure:
        """A range holds the rate only at the threshold that it was fitted to."""
        unsure = Unsure(self.unsure_below, self.unsure_above)
        if self.speaker_threshold is None:
            if unsure:
                raise TpsvError(
                    "bad_config",
                    "The config's unsure_below and unsure_above need its speaker_threshold. "
                    "Drop them, or run `tpsv calibrate` again.",
                )
            unsure = calibration.voice.unsure_range(self.far if far is None else far)
        return unsure if self.ask_twice else Unsure()


def read_policy(path: Path | None = None) -> Policy:
    """A user's file need state only what differs from the defaults."""
    defaults = read_config(CONFIGS / "policy.toml", Policy)
    if path is None:
        return defaults
    policy = read_config(path, Policy, defaults)
    if policy.countermeasure is None:
        return policy
    return replace(policy, countermeasure=str(path.absolute().parent / policy.countermeasure))


def policy_changes(policy: Policy) -> dict[str, Any]:
    """The keys in which it differs from the defaults."""
    defaults = asdict(read_policy())
    return {key: value for key, value in asdict(policy).items() if value != defaults[key]}


def changed_policy(changes: Mapping[str, Any]) -> Policy:
    return replace(read_policy(), **changes)

"""Brings the JSON of an older model folder up to date as it is read. The folder is not changed."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

Json: TypeAlias = dict[str, Any]


class Migration(NamedTuple):
    """Each function takes one file's content to the next format."""

    description: Callable[[Json], Json]
    calibration: Callable[[Json], Json]


def _description_2(old: Json) -> Json:
    """Format 1 took its constants from the code, and named no speakers."""
    return _without(old, "phoneme_shares") | {
        "trained_on": [{"credit": credit} for credit in old["trained_on"]],
        "constants": {
            "softening": 0.6,
            "hmm_relevance": 10.0,
            "supervector_relevance": 2.0,
            "realignment_weight": 0.3,
            "network_context": [-14, -10, -7, -5, -3, -2, -1, 0, 1, 2, 3, 5, 7, 10, 14],
            "network_input_scale": 3.0,
        },
    }


def _calibration_2(old: Json) -> Json:
    return _renamed(old, {"doubt": "entropy"}) | {
        "fitted_on": [{"credit": credit} for credit in old["fitted_on"]],
        "offsets": {
            "one_word_floor": -2.0,
            "replay_caution": 2.5,
            "one_word_caution": 0.0,
            "swap_threshold": 40.0,
            "take_threshold": -1.5,
        },
    }


def _description_3(old: Json) -> Json:
    constants = _without(old["constants"], "cohort_size")
    return _without(old, "has_references", "speakers") | {"constants": constants}


def _calibration_3(old: Json) -> Json:
    """Only the text gate is kept. The voice is scored by the shipped back end."""
    kept = {
        key: old[key] for key in ("other_sentence", "other_word", "take", "offsets", "fitted_on")
    }
    names = {
        "suspect_needed": "replacement_gain",
        "suspect_bearable": "costly_replacement_gain",
        "median_needed": "median_replacement_gain",
        "suspect_digit": "other_digit_gain",
    }
    return _renamed(kept, names) | {"threshold": old["text_threshold"]}


def _without(content: Json, *keys: str) -> Json:
    return {key: value for key, value in content.items() if key not in keys}


def _renamed(content: Json, names: dict[str, str]) -> Json:
    """With the keys renamed at any depth."""

    def rename(value: Any) -> Any:
        if isinstance(value, dict):
            return _renamed(value, names)
        return list(map(rename, value)) if isinstance(value, list) else value

    return {names.get(key, key): rename(value) for key, value in content.items()}


MIGRATIONS = (Migration(_description_2, _calibration_2), Migration(_description_3, _calibration_3))
"""The first takes format 1 to format 2."""
FORMAT = len(MIGRATIONS) + 1

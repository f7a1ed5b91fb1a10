"""Reads a caller's record of consent, however it was given."""

import time
from collections.abc import Mapping
from datetime import UTC, date, datetime
from typing import Annotated

import msgspec

from tpsv.errors import TpsvError
from tpsv.store.records import Consent

MAX_CONSENT_CHARACTERS = 500
# A caller's day may have begun before it has in UTC.
_LATEST_ZONE = 14 * 3600


class _Given(msgspec.Struct, forbid_unknown_fields=True):
    reference: Annotated[str, msgspec.Meta(pattern=r"\S", max_length=MAX_CONSENT_CHARACTERS)]
    time: object = None


def read_consent(given: Consent | Mapping[str, object] | None) -> Consent | None:
    """Its `time` is seconds since the epoch, a `datetime` or ISO 8601; by default, now."""
    if given is None:
        return None
    try:
        fields = msgspec.convert(given, _Given, from_attributes=True)
        reference, when = fields.reference.encode().decode(), _seconds(fields.time)
    except (ValueError, TypeError, OverflowError, msgspec.ValidationError) as error:
        raise TpsvError(
            "bad_request",
            f"Give the consent a `reference` of up to {MAX_CONSENT_CHARACTERS} characters, and a "
            f"`time` such as 2027-01-31T14:30Z ({error}).",
        ) from None
    if not 0 <= when <= time.time() + _LATEST_ZONE:
        raise TpsvError("bad_request", "The consent's time is not in the past. Check its units.")
    return Consent(reference, when)


def _seconds(given: object) -> float:
    if given is None:
        return time.time()
    if not isinstance(given, str | date):
        return msgspec.convert(given, float)
    moment = datetime.fromisoformat(str(given).strip())
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()

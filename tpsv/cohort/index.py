"""The one index of stored voices, which serves flags and `identify`."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Generic, TypeVar

from tpsv.parallel import batches

Known = TypeVar("Known")

_READ_AT_ONCE = 500


class VoiceIndex(Generic[Known]):
    """Holds what some stored voices have, and reads only the changes. Threads may share it.

    versions: gives each voice's id, with a token that changes when the voice does
    read: gives what those of some ids have, if they have anything
    """

    def __init__(
        self,
        versions: Callable[[], Mapping[str, str]],
        read: Callable[[Sequence[str]], Mapping[str, Known]],
    ) -> None:
        self._versions, self._read = versions, read
        self._known: dict[tuple[str, str], Known] = {}
        self._lock = threading.Lock()

    def refresh(self) -> tuple[dict[str, Known], int]:
        """What each voice has now, by its id, and how many more voices have nothing."""
        with self._lock:
            versions = self._versions()
            known = {key: self._known[key] for key in versions.items() if key in self._known}
            new = [key[0] for key in versions.items() if key not in known]
            for some in batches(new, _READ_AT_ONCE):
                known |= {(each, versions[each]): own for each, own in self._read(some).items()}
            self._known = known
        return {key[0]: known[key] for key in sorted(known)}, len(versions) - len(known)

"""The voices of known fraudsters: adding them, and scoring speech against them."""

import logging
from collections.abc import Mapping, Sequence

from tpsv.audio.decode import AudioSource, encode_flac
from tpsv.engine.enrolment.recordings import read_calls
from tpsv.engine.judge import Judge
from tpsv.engine.untranscribed import voice_in, voiceprint_of
from tpsv.enrolled.references import StoredReferences
from tpsv.enrolled.voiceprints import Sketches, as_watched, watched_group
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.screening.nearest import Query, sketch_index
from tpsv.screening.search import mean_score
from tpsv.store.names import speaker_name
from tpsv.store.records import Recording
from tpsv.store.store import Store
from tpsv.store.tables.audit import LOCAL
from tpsv.units import SAMPLE_RATE

_SCORED = 2

_log = logging.getLogger("tpsv.watchlist")


class WatchedVoices:
    """They are nobody's references, so adding one changes no decision."""

    def __init__(self, judge: Judge, store: Store, references: StoredReferences) -> None:
        self._judge, self._model, self._store = judge, judge.model, store
        self._references, self._missing = references, 0
        watched = store.watchlist
        self._index = sketch_index(
            self._model, lambda: dict.fromkeys(watched.ids(), ""), watched.read
        )

    def add(
        self,
        label: str,
        audio: AudioSource | Sequence[AudioSource],
        *,
        sample_rate: int | None = None,
        actor: str = LOCAL,
    ) -> Recording:
        """Watch for the person who speaks most in these recordings, whatever they say."""
        label = speaker_name(label)
        samples, left_out = voice_in(self._judge, read_calls(audio, sample_rate))
        for each in left_out:
            _log.warning("Left out %s: %s", each.take, each.why)
        made = as_watched(self._model, voiceprint_of(self._judge, samples))
        offered = label, len(samples) / SAMPLE_RATE, encode_flac(samples), made
        return self._store.watchlist.add(offered, self._model.voiceprint_id, actor)

    def voices(self) -> list[Recording]:
        return self._store.watchlist.voices()

    def remove(self, voice_id: str) -> None:
        self._store.watchlist.remove(voice_id)

    def refresh(self) -> dict[str, Sketches]:
        """Those that this model can use, by their ids."""
        usable, missing = self._index.refresh()
        if missing > self._missing:
            _log.warning(
                "Watched voices that this model does not hear: %d. `tpsv check` rebuilds any that "
                "another model added, and names the rest.",
                missing,
            )
        self._missing = missing
        return usable

    def unusable(self) -> list[Recording]:
        """Those of which this model could make no voiceprint, and which it so never flags."""
        usable = self.refresh()
        return [each for each in self.voices() if each.id not in usable]

    def scores(
        self, query: Query, usable: Mapping[str, Sketches], tests: Sequence[AlignedUtterance]
    ) -> dict[str, float]:
        """The speaker scores of the few nearest voices, by their ids."""
        nearest = query.nearest(usable, _SCORED)
        stored = self._store.watchlist.read(watched_group(self._model), nearest)
        source = self._references.source()
        return {
            voice_id: mean_score(self._model, tests, Voiceprint.from_bytes(data), source)
            for voice_id, data in stored.items()
        }

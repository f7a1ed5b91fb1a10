"""The voices of known fraudsters: adding them, and scoring speech against them."""

import logging
from collections.abc import Mapping, Sequence

from tpsv.audio.decode import AudioSource, encode_flac, load_audio
from tpsv.engine.enrolment.recordings import read_calls
from tpsv.engine.judge import Judge
from tpsv.engine.untranscribed import MAX_VOICE_SECONDS, voice_in, voiceprint_of
from tpsv.enrolled.references import StoredReferences
from tpsv.enrolled.voiceprints import Sketches, as_sketches
from tpsv.errors import TpsvError
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.screening.nearest import Query, sketch_index
from tpsv.screening.search import mean_score
from tpsv.store.names import speaker_name
from tpsv.store.records import NewReference, Recording
from tpsv.store.store import Store
from tpsv.store.tables.audit import LOCAL
from tpsv.units import SAMPLE_RATE, Samples

_SCORED = 2

_log = logging.getLogger("tpsv.watchlist")


class WatchedVoices:
    """They are nobody's references, so adding one changes no decision."""

    def __init__(self, judge: Judge, store: Store, references: StoredReferences) -> None:
        self._judge, self._model, self._store = judge, judge.model, store
        self._references = references
        self._voiceprints = f"{self._model.voiceprint_id} voiceprint"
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
        made = self._made_of(samples)
        offered = label, len(samples) / SAMPLE_RATE, encode_flac(samples), made
        return self._store.watchlist.add(offered, self._model.voiceprint_id, actor)

    def voices(self) -> list[Recording]:
        return self._store.watchlist.voices()

    def remove(self, voice_id: str) -> None:
        self._store.watchlist.remove(voice_id)

    def refresh(self) -> dict[str, Sketches]:
        """Those that this model can use, by their ids. Older ones are processed first."""
        usable, missing = self._index.refresh()
        model_id = self._model.voiceprint_id
        while missing and (waiting := self._store.watchlist.without(model_id, 1)):
            [(voice_id, audio)], made = waiting, []
            try:
                made = self._made_of(load_audio(audio, max_seconds=MAX_VOICE_SECONDS + 1))
            except TpsvError as error:
                _log.warning("This model cannot watch for #%s: %s", voice_id, error.message)
            self._store.references.save_for_recording(voice_id, model_id, made)
        return self._index.refresh()[0] if missing else usable

    def unusable(self) -> list[Recording]:
        """Those of which this model could make no voiceprint, and which it so never flags."""
        usable = self.refresh()
        return [each for each in self.voices() if each.id not in usable]

    def scores(
        self, query: Query, usable: Mapping[str, Sketches], tests: Sequence[AlignedUtterance]
    ) -> dict[str, float]:
        """The speaker scores of the few nearest voices, by their ids."""
        stored = self._store.watchlist.read(self._voiceprints, query.nearest(usable, _SCORED))
        source = self._references.source()
        return {
            voice_id: mean_score(self._model, tests, Voiceprint.from_bytes(data), source)
            for voice_id, data in stored.items()
        }

    def _made_of(self, samples: Samples) -> list[NewReference]:
        voiceprint = voiceprint_of(self._judge, samples)
        whole = NewReference(self._voiceprints, voiceprint.to_bytes())
        return [as_sketches(self._model, voiceprint), whole]

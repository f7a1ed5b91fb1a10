"""The voices of known fraudsters: adding them, and scoring speech against them."""

import logging
from collections.abc import Callable, Sequence
from functools import partial

from tpsv.audio.containers import Span
from tpsv.audio.decode import AudioSource, encode_flac, load_audio, load_one_voice
from tpsv.audio.spectrogram import Band
from tpsv.engine.enrolment.takes import as_list
from tpsv.engine.judge import Judge
from tpsv.engine.untranscribed import MAX_VOICE_SECONDS, joined, voiceprint_of
from tpsv.enrolled.references import StoredReferences
from tpsv.enrolled.sketches import SketchIndex, as_sketches, sketch_group
from tpsv.errors import TpsvError
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.scoring.voiceprint import Voiceprint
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
        read = partial(store.watchlist.read, sketch_group(self._model))
        self._index = SketchIndex(lambda: dict.fromkeys(store.watchlist.ids(), ""), read)

    def add(
        self,
        label: str,
        audio: AudioSource | Sequence[AudioSource],
        *,
        sample_rate: int | None = None,
        actor: str = LOCAL,
    ) -> Recording:
        """Watch for the one person who speaks in these recordings, whatever they say."""
        label, room, openings = speaker_name(label), float(MAX_VOICE_SECONDS), []
        for source in as_list(audio):
            if room >= 1:
                openings.append(load_one_voice(source, sample_rate, Span(0, room)))
                room -= len(openings[-1]) / SAMPLE_RATE
        samples = joined(openings)
        made = self._made_of(samples)
        offered = label, len(samples) / SAMPLE_RATE, encode_flac(samples), made
        return self._store.watchlist.add(offered, self._model.voiceprint_id, actor)

    def voices(self) -> list[Recording]:
        return self._store.watchlist.voices()

    def remove(self, voice_id: str) -> None:
        self._store.watchlist.remove(voice_id)

    def refresh(self) -> int:
        """Count the voices, and first process any that came before this model."""
        count, missing = self._index.refresh()
        model_id = self._model.voiceprint_id
        while missing and (waiting := self._store.watchlist.without(model_id, 1)):
            [(voice_id, audio)], made = waiting, []
            try:
                made = self._made_of(load_audio(audio, max_seconds=MAX_VOICE_SECONDS + 1))
            except TpsvError as error:
                _log.warning("This model cannot watch for #%s: %s", voice_id, error.message)
            self._store.references.save_for_recording(voice_id, model_id, made)
        return self._index.refresh()[0] if missing else count

    def unusable(self) -> list[Recording]:
        """Those of which this model could make no voiceprint, and which it so never flags."""
        self.refresh()
        voices = self.voices()
        usable = self._store.watchlist.read(sketch_group(self._model), [v.id for v in voices])
        return [each for each in voices if each.id not in usable]

    def scores(
        self,
        bands: Sequence[Band],
        sketch: Callable[[Band], bytes],
        tests: Sequence[AlignedUtterance],
    ) -> dict[str, float]:
        """The speaker scores of the few nearest voices, by their ids."""
        ids = self._index.nearest(bands, sketch, _SCORED)
        return {
            voice_id: mean_score(
                self._model,
                tests,
                Voiceprint.from_bytes(data),
                self._references.for_one_voiceprint(None),
            )
            for voice_id, data in self._store.watchlist.read(self._voiceprints, ids).items()
        }

    def _made_of(self, samples: Samples) -> list[NewReference]:
        voiceprint = voiceprint_of(self._judge, samples)
        whole = NewReference(self._voiceprints, (), voiceprint.to_bytes())
        return [as_sketches(self._model, voiceprint), whole]

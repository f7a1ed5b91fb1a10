"""How this folder was made. Never make it again: a new format gets a new folder.

It holds what format 2 added, as bytes that no model reads, and the real fingerprints of one answer.
The keys are public, for this test only.
"""

import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

from tpsv.audio.decode import load_audio
from tpsv.model.model import load_model
from tpsv.scoring.freshness.memory import heard_words
from tpsv.scoring.utterance import analyse_utterance
from tpsv.store.api_keys import Scope
from tpsv.store.records import Limits, NewReference, NewSpeaker, StoredTake
from tpsv.store.store import Store
from tpsv.verifier.freshness import with_answer

HERE = Path(__file__).parent
STORE, KEY = HERE / "voices.db", HERE / "test-only.key"
ANSWER = HERE.parents[2] / "tpsv" / "demo" / "audio" / "ljspeech-digits.ogg"

model, prompt = load_model(), "4 8 1 5 9 2 0 7"
samples = load_audio(ANSWER, max_seconds=60)
[heard] = analyse_utterance(model.aligner, samples, [model.language.transcribe(prompt)])

KEY.write_text("7e57" * 16 + "\n")
with Store(STORE, KEY, lambda: 1_800_000_000.0) as store:
    own = [NewReference("wide", (0, 1), b"speaker"), NewReference("narrow", (0,), b"telephone")]
    speaker = NewSpeaker([StoredTake("hello", b"take")], 9, "m1", b"print", own, b"bits")
    store.save_speaker("Zoë 007", speaker, expected_revision=None)
    limits = Limits(120, 20, 5, 60)
    store.attempts.challenge("Zoë 007", prompt, limits)
    spent = store.attempts.spend("Zoë 007", limits)
    store.attempts.settle(spent, "accept", "ok", remember=partial(with_answer, heard_words(heard)))
    guest = NewReference("wide", (0, 2**62 - 1), b"guest")
    store.references.add([("gäst.wav", 2.5, b"audio", [guest])], "m1")
    watched = [NewReference("sketches", (), b"sketch")]
    store.watchlist.add(("case 17", 3.5, b"audio", watched), "m1")
    store.attempts.issue("Zoë 007", prompt, limits, "shop", reference="call-1")
    (HERE / "test-only.api-key").write_text(store.api_keys.create("shop", [Scope.VERIFY]))

with closing(sqlite3.connect(STORE)) as connection:
    connection.execute("VACUUM")

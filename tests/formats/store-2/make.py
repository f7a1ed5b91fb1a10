"""How this folder was made. Never make it again: a new format gets a new folder.

It holds what format 2 added, as bytes that no model reads. The key is public, for this test only.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from tpsv.store.records import NewReference, NewSpeaker, StoredTake
from tpsv.store.store import Store

HERE = Path(__file__).parent
STORE, KEY = HERE / "voices.db", HERE / "test-only.key"

KEY.write_text("7e57" * 16 + "\n")
with Store(STORE, KEY, lambda: 1_800_000_000.0) as store:
    own = [NewReference("wide", (0, 1), b"speaker"), NewReference("narrow", (0,), b"telephone")]
    speaker = NewSpeaker([StoredTake("hello", b"take")], 9, "m1", b"print", own)
    store.save_speaker("Zoë 007", speaker, expected_revision=None)
    guest = NewReference("wide", (0, 2**62 - 1), b"guest")
    store.references.add([("gäst.wav", 2.5, b"audio", [guest])], "m1")

with closing(sqlite3.connect(STORE)) as connection:
    connection.execute("VACUUM")

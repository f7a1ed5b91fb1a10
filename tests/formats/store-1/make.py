"""How this folder was made, by tpsv 0.1.0. Never make it again: a new format gets a new folder.

The voice is the demo's synthetic one. The key and the secrets are public, and for this test only.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

from tpsv.corpus.trials import read_trial_list
from tpsv.store.drafts import DraftTake
from tpsv.store.store import Store
from tpsv.verifier.challenges import Challenges
from tpsv.verifier.enrolment.stepwise import Enrolments
from tpsv.verifier.verifier import Verifier

HERE = Path(__file__).parent
DEMO = HERE.parents[2] / "tpsv" / "demo"
STORE, KEY, POLICY = HERE / "voices.db", HERE / "test-only.key", HERE / "policy.toml"
NAME, NOW = "Zoë 007", 1_700_000_000.0
PROMPT = "The captain gave Margaret thirty special brushes before class"

KEY.write_text("7e57" * 16 + "\n")
POLICY.write_text("min_enrolment_seconds = 5.0")  # Two takes keep the file small.
with (
    Verifier(STORE, key_file=KEY, config=POLICY) as verifier,
    Store(STORE, KEY, lambda: NOW) as store,
):
    POLICY.unlink()
    verifier.store = store
    secrets = {"api_key": store.api_keys.create("shop")}
    store.api_keys.create("old")
    store.api_keys.revoke("old")

    enrolments, challenges = Enrolments(verifier), Challenges(verifier)
    enrolled = enrolments.issue(NAME, "shop").ticket.id
    for row in read_trial_list(DEMO).enrolments[:2]:
        enrolments.add_take(store.drafts.ticket(enrolled), row.path.read_bytes(), row.text)
    enrolments.finish(store.drafts.ticket(enrolled))

    with patch.object(verifier, "draw_challenge", lambda _: PROMPT):
        failed = challenges.issue(NAME, None, "shop").ticket
        challenges.answer(failed, (DEMO / "audio" / "john-prompt-3.ogg").read_bytes())
        secrets["challenge_token"] = challenges.issue(NAME, None, "shop").token

    unfinished = enrolments.issue("Bob", "shop")
    store.drafts.record_try(unfinished.ticket, DraftTake("hello", 0.5, b"\0\0\x80?"))
    secrets["enrolment_token"] = unfinished.token
    written = {"enrolment_id": enrolled, "failed_id": failed.id, "model_id": verifier.model.id}

with closing(sqlite3.connect(STORE)) as connection:
    connection.execute("VACUUM")
(HERE / "test-only.json").write_text(json.dumps(written | secrets, indent=2) + "\n")

"""The steps that upgrade a store from each format to the next.

To change the format, edit schema.py and append a step here. All pending steps run in one exclusive
transaction, so a step must not commit. It must keep working when schema.py changes again, which
the tests check by upgrading a store of format 1. Dropping a table cascades to rows that refer to it
on SQLite, so do not rebuild a table in order to alter it. The names of indexes and constraints
depend on the format that a store began in.

A step need not shut older instances out: from format 3 on, every transaction checks the format.
"""

from collections.abc import Callable
from contextlib import suppress

from sqlalchemy import Connection, text

from tpsv.errors import TpsvError
from tpsv.store.database.schema import Erasable
from tpsv.store.encryption.sealing import Sealer
from tpsv.store.names import normalised


def _upgrade_to_format_2(sql: Connection, _: Sealer) -> None:
    """The new tables start empty, since only a model can make their rows from the takes."""
    is_sqlite = sql.dialect.name == "sqlite"
    blob, number = ("BLOB", "INTEGER") if is_sqlite else ("BYTEA", "BIGINT")
    double = "DOUBLE" if is_sqlite else "DOUBLE PRECISION"
    for statement in (
        f"""CREATE TABLE tpsv_recordings (
            id VARCHAR(32) NOT NULL,
            purpose VARCHAR NOT NULL,
            audio_hash VARCHAR(64) NOT NULL,
            added {double} NOT NULL,
            seconds {double} NOT NULL,
            sealed_name {blob} NOT NULL,
            sealed_audio {blob} NOT NULL,
            PRIMARY KEY (id),
            UNIQUE (audio_hash)
        )""",
        """CREATE TABLE tpsv_processed_recordings (
            recording_id VARCHAR(32) NOT NULL,
            model_id VARCHAR NOT NULL,
            PRIMARY KEY (recording_id, model_id),
            FOREIGN KEY (recording_id) REFERENCES tpsv_recordings (id) ON DELETE CASCADE
        )""",
        f"""CREATE TABLE tpsv_references (
            number {number} NOT NULL,
            speaker_id VARCHAR(32),
            recording_id VARCHAR(32),
            model_id VARCHAR NOT NULL,
            group_hash VARCHAR(64) NOT NULL,
            sealed_data {blob} NOT NULL,
            PRIMARY KEY (number),
            FOREIGN KEY (speaker_id) REFERENCES tpsv_speakers (id) ON DELETE CASCADE,
            FOREIGN KEY (recording_id) REFERENCES tpsv_recordings (id) ON DELETE CASCADE
        )""",
        f"""CREATE TABLE tpsv_reference_keys (
            key_hash BIGINT NOT NULL,
            number {number} NOT NULL,
            PRIMARY KEY (key_hash, number),
            FOREIGN KEY (number) REFERENCES tpsv_references (number) ON DELETE CASCADE
        ) {"WITHOUT ROWID" if is_sqlite else ""}""",
        f"""CREATE TABLE tpsv_fingerprints (
            speaker_id VARCHAR(32) NOT NULL,
            source VARCHAR NOT NULL,
            sealed_fingerprints {blob} NOT NULL,
            PRIMARY KEY (speaker_id, source),
            FOREIGN KEY (speaker_id) REFERENCES tpsv_speakers (id) ON DELETE CASCADE
        )""",
        f"""CREATE TABLE tpsv_first_answers (
            name_hash VARCHAR(64) NOT NULL,
            expires {double} NOT NULL,
            sealed_answer {blob} NOT NULL,
            PRIMARY KEY (name_hash)
        )""",
        "CREATE INDEX ix_tpsv_references_speaker_id ON tpsv_references (speaker_id)",
        "CREATE INDEX ix_tpsv_references_recording_id ON tpsv_references (recording_id)",
        "CREATE INDEX ix_tpsv_reference_keys_number ON tpsv_reference_keys (number)",
        "CREATE INDEX ix_tpsv_recordings_purpose ON tpsv_recordings (purpose)",
        f"ALTER TABLE tpsv_challenges ADD issued {double} NOT NULL DEFAULT 0",
        f"ALTER TABLE tpsv_standings ADD last_failure {double} NOT NULL DEFAULT 0",
        "ALTER TABLE tpsv_api_keys ADD scopes VARCHAR",
        "ALTER TABLE tpsv_audit ADD reference VARCHAR",
    ):
        sql.exec_driver_sql(statement)


def _upgrade_to_format_3(sql: Connection, sealer: Sealer) -> None:
    # A running 0.1.0 never looks at the format again, nor does 0.2.0 before a read. Renaming the
    # tables makes every statement of theirs fail.
    for table in (
        *("speakers", "takes", "voiceprints", "fingerprints", "recordings", "processed_recordings"),
        *("references", "first_answers", "tickets", "draft_takes"),
        *("api_keys", "audit"),
    ):
        sql.exec_driver_sql(f"ALTER TABLE tpsv_{table} RENAME TO tpsv_store_{table}")
    is_sqlite = sql.dialect.name == "sqlite"
    blob, double = ("BLOB", "DOUBLE") if is_sqlite else ("BYTEA", "DOUBLE PRECISION")
    for statement in (
        "DROP TABLE tpsv_reference_keys",
        f"""CREATE TABLE tpsv_store_challenges (
            id VARCHAR(32) NOT NULL,
            name_hash VARCHAR(64) NOT NULL,
            expires {double} NOT NULL,
            sealed_prompt {blob} NOT NULL,
            issued {double} NOT NULL,
            PRIMARY KEY (id)
        )""",
        """INSERT INTO tpsv_store_challenges
            SELECT id, name_hash, expires, sealed_prompt, issued FROM tpsv_challenges""",
        "DROP TABLE tpsv_challenges",
        "CREATE INDEX ix_tpsv_store_challenges_name_hash ON tpsv_store_challenges (name_hash)",
        f"""CREATE TABLE tpsv_store_learned_takes (
            id VARCHAR(32) NOT NULL,
            speaker_id VARCHAR(32) NOT NULL,
            sealed_about {blob} NOT NULL,
            sealed_text {blob} NOT NULL,
            sealed_audio {blob} NOT NULL,
            sealed_sounds {blob} NOT NULL,
            PRIMARY KEY (id),
            FOREIGN KEY (speaker_id) REFERENCES tpsv_store_speakers (id) ON DELETE CASCADE
        )""",
        """CREATE INDEX ix_tpsv_store_learned_takes_speaker_id
            ON tpsv_store_learned_takes (speaker_id)""",
        f"""CREATE TABLE tpsv_store_kept_answers (
            ticket_id VARCHAR(32) NOT NULL,
            turn INTEGER NOT NULL,
            expires {double} NOT NULL,
            sealed_answer {blob} NOT NULL,
            PRIMARY KEY (ticket_id, turn),
            FOREIGN KEY (ticket_id) REFERENCES tpsv_store_tickets (id) ON DELETE CASCADE
        )""",
        f"ALTER TABLE tpsv_store_speakers ADD sealed_profile {blob}",
        f"ALTER TABLE tpsv_store_audit ADD sealed_scores {blob}",
        "ALTER TABLE tpsv_standings RENAME TO tpsv_store_lockouts",
        "ALTER TABLE tpsv_store ADD lineage VARCHAR(64)",
        "ALTER TABLE tpsv_store ADD origin VARCHAR",
        "ALTER TABLE tpsv_store_recordings ADD name_hash VARCHAR(64)",
        "CREATE INDEX ix_tpsv_store_recordings_name_hash ON tpsv_store_recordings (name_hash)",
        *(
            f"""CREATE INDEX ix_tpsv_store_references_group_{owner}
                ON tpsv_store_references (group_hash, {owner}) WHERE {owner} IS NOT NULL"""
            for owner in ("speaker_id", "recording_id")
        ),
        f"""CREATE TABLE tpsv_store_deletions (
            name_hash VARCHAR(64) NOT NULL,
            deleted {double} NOT NULL,
            PRIMARY KEY (name_hash)
        )""",
        """INSERT INTO tpsv_store_deletions
            SELECT name_hash, max(time) FROM tpsv_store_audit
            WHERE action IN ('delete', 'purge') AND name_hash IS NOT NULL GROUP BY name_hash""",
    ):
        sql.exec_driver_sql(statement)
    sql.execute(text("UPDATE tpsv_store SET lineage = :lineage"), {"lineage": sealer.lineage})
    _link_recordings_to_names(sql, sealer)


def _link_recordings_to_names(sql: Connection, sealer: Sealer) -> None:
    """Also erase the reference recordings that earlier deletions left behind."""
    names = text("SELECT id, sealed_name FROM tpsv_store_recordings WHERE purpose = 'reference'")
    link = text("UPDATE tpsv_store_recordings SET name_hash = :name_hash WHERE id = :id")
    for row in sql.execute(names.columns(sealed_name=Erasable)).all():
        with suppress(TpsvError):  # A damaged name must not stop the upgrade.
            name = sealer.unseal(row.sealed_name, ("recording", row.id, "name")).decode()
            sql.execute(link, {"id": row.id, "name_hash": sealer.name_hash(normalised(name))})
    sql.exec_driver_sql(
        """DELETE FROM tpsv_store_recordings WHERE id IN (
            SELECT id FROM tpsv_store_recordings JOIN tpsv_store_deletions USING (name_hash)
            WHERE added <= deleted AND name_hash NOT IN (SELECT name_hash FROM tpsv_store_speakers)
        )"""
    )


STEPS: list[Callable[[Connection, Sealer], None]] = [_upgrade_to_format_2, _upgrade_to_format_3]
"""The first step upgrades format 1 to format 2."""


def current_format() -> int:
    return len(STEPS) + 1

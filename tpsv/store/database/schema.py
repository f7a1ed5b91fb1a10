"""The store's tables, in types that every SQL database has. A change needs a migration."""

from sqlalchemy import (
    BigInteger,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    TypeDecorator,
    column,
)

SQLITE_PAGE_BYTES = 4096


class Erasable(TypeDecorator[bytes]):
    """Bytes of which SQLite keeps no copy once they are deleted.

    When SQLite rebalances a B-tree it leaves stale copies of rows' first bytes in the pages'
    unused space, where `secure_delete` misses them. A page of padding pushes the whole value
    onto overflow pages, which never move and are zeroed when freed. The other remedy, VACUUM,
    rewrites the whole store.
    """

    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: bytes | None, dialect: Dialect) -> bytes | None:
        return None if value is None else bytes(_padding(dialect)) + value

    def process_result_value(self, value: object, dialect: Dialect) -> bytes | None:
        return None if value is None else bytes(unpadded(value, dialect))


def unpadded(value: object, dialect: Dialect) -> memoryview:
    # In SQLite a flipped bit can change a value's type. It then fails to decrypt.
    return memoryview(value if isinstance(value, bytes) else b"")[_padding(dialect) :]


def _padding(dialect: Dialect) -> int:
    return SQLITE_PAGE_BYTES if dialect.name == "sqlite" else 0


METADATA = MetaData()

# SQLite uses a column as its own row number only if it is declared INTEGER.
_ROW_NUMBER = BigInteger().with_variant(Integer, "sqlite")

# Every format keeps this table's name and its first column, so any release can read the version.
HEADER = Table(
    "tpsv_store",
    METADATA,
    Column("format_version", Integer, primary_key=True, autoincrement=False),
    Column("key_check", String(64), nullable=False),
    # The store's settings follow the pepper, if it has any.
    Column("sealed_pepper", Erasable, nullable=False),
    # A store shares its lineage with its backups, and with the stores restored from those.
    Column("lineage", String(64)),
    # In a backup of an SQLite store, that store's file URI.
    Column("origin", String),
)

SPEAKERS = Table(
    "tpsv_store_speakers",
    METADATA,
    Column("id", String(32), primary_key=True),
    Column("name_hash", String(64), nullable=False, unique=True),
    Column("revision", String(32), nullable=False),
    Column("created", Double, nullable=False),
    Column("updated", Double, nullable=False),
    Column("used", Double, nullable=False),
    Column("take_count", Integer, nullable=False),
    Column("speech_seconds", Double, nullable=False),
    Column("sealed_name", Erasable, nullable=False),
    # Their language and consents. It is null for a speaker who has neither.
    Column("sealed_profile", Erasable),
)

TAKES = Table(
    "tpsv_store_takes",
    METADATA,
    Column("speaker_id", ForeignKey(SPEAKERS.c.id, ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("sealed_text", Erasable, nullable=False),
    Column("sealed_audio", Erasable, nullable=False),
    Column("sealed_sounds", Erasable, nullable=False),
)

LEARNED_TAKES = Table(
    "tpsv_store_learned_takes",
    METADATA,
    Column("id", String(32), primary_key=True),
    Column("speaker_id", ForeignKey(SPEAKERS.c.id, ondelete="CASCADE"), nullable=False, index=True),
    Column("sealed_about", Erasable, nullable=False),
    Column("sealed_text", Erasable, nullable=False),
    Column("sealed_audio", Erasable, nullable=False),
    Column("sealed_sounds", Erasable, nullable=False),
)

VOICEPRINTS = Table(
    "tpsv_store_voiceprints",
    METADATA,
    Column("speaker_id", ForeignKey(SPEAKERS.c.id, ondelete="CASCADE"), primary_key=True),
    Column("model_id", String, primary_key=True),
    Column("sealed_voiceprint", Erasable, nullable=False),
)

# A speaker has at most two rows: one whose source is "takes", and one for "answers".
FINGERPRINTS = Table(
    "tpsv_store_fingerprints",
    METADATA,
    Column("speaker_id", ForeignKey(SPEAKERS.c.id, ondelete="CASCADE"), primary_key=True),
    Column("source", String, primary_key=True),
    Column("sealed_fingerprints", Erasable, nullable=False),
)

# The purpose is "reference" or "watchlist". Only a reference has a name's hash, by which it goes
# with that person: a watched voice must outlast a deletion, and stay out of an export.
RECORDINGS = Table(
    "tpsv_store_recordings",
    METADATA,
    Column("id", String(32), primary_key=True),
    Column("purpose", String, nullable=False, index=True),
    Column("audio_hash", String(64), nullable=False, unique=True),
    Column("added", Double, nullable=False),
    Column("seconds", Double, nullable=False),
    Column("sealed_name", Erasable, nullable=False),
    Column("sealed_audio", Erasable, nullable=False),
    Column("name_hash", String(64), index=True),
)

PROCESSED_RECORDINGS = Table(
    "tpsv_store_processed_recordings",
    METADATA,
    Column("recording_id", ForeignKey(RECORDINGS.c.id, ondelete="CASCADE"), primary_key=True),
    Column("model_id", String, primary_key=True),
)

# A reference belongs to either a speaker or a recording.
REFERENCES = Table(
    "tpsv_store_references",
    METADATA,
    Column("number", _ROW_NUMBER, primary_key=True, autoincrement=False),
    Column("speaker_id", ForeignKey(SPEAKERS.c.id, ondelete="CASCADE"), index=True),
    Column("recording_id", ForeignKey(RECORDINGS.c.id, ondelete="CASCADE"), index=True),
    Column("model_id", String, nullable=False),
    Column("group_hash", String(64), nullable=False),
    Column("sealed_data", Erasable, nullable=False),
    # A sample reads the start of each, however many owners there are in its group or outside it.
    *(
        Index(
            f"ix_tpsv_store_references_group_{owner}",
            "group_hash",
            owner,
            sqlite_where=column(owner).is_not(None),
            postgresql_where=column(owner).is_not(None),
        )
        for owner in ("speaker_id", "recording_id")
    ),
)

# These tables are keyed by a name's hash, so that names which are not enrolled behave the same.

CHALLENGES = Table(
    "tpsv_store_challenges",
    METADATA,
    Column("id", String(32), primary_key=True),
    Column("name_hash", String(64), nullable=False, index=True),
    Column("expires", Double, nullable=False),
    Column("sealed_prompt", Erasable, nullable=False),
    Column("issued", Double, nullable=False),
)

FIRST_ANSWERS = Table(
    "tpsv_store_first_answers",
    METADATA,
    Column("name_hash", String(64), primary_key=True),
    Column("expires", Double, nullable=False),
    Column("sealed_answer", Erasable, nullable=False),
)

LOCKOUTS = Table(
    "tpsv_store_lockouts",
    METADATA,
    Column("name_hash", String(64), primary_key=True),
    Column("failures", Integer, nullable=False),
    Column("locked_until", Double, nullable=False),
    Column("hour_start", Double, nullable=False),
    Column("issued", Integer, nullable=False),
    Column("last_failure", Double, nullable=False, server_default="0"),
)

TICKETS = Table(
    "tpsv_store_tickets",
    METADATA,
    Column("id", String(32), primary_key=True),
    Column("token_hash", String(64), nullable=False, unique=True),
    Column("name_hash", String(64), nullable=False, index=True),
    Column("kind", String, nullable=False),
    Column("expires", Double, nullable=False, index=True),
    Column("sealed_ticket", Erasable, nullable=False),
)

DRAFT_TAKES = Table(
    "tpsv_store_draft_takes",
    METADATA,
    Column("ticket_id", ForeignKey(TICKETS.c.id, ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("sealed_take", Erasable, nullable=False),
)

KEPT_ANSWERS = Table(
    "tpsv_store_kept_answers",
    METADATA,
    Column("ticket_id", ForeignKey(TICKETS.c.id, ondelete="CASCADE"), primary_key=True),
    Column("turn", Integer, primary_key=True),
    Column("expires", Double, nullable=False),
    Column("sealed_answer", Erasable, nullable=False),
)

DELETIONS = Table(
    "tpsv_store_deletions",
    METADATA,
    Column("name_hash", String(64), primary_key=True),
    Column("deleted", Double, nullable=False),
)

API_KEYS = Table(
    "tpsv_store_api_keys",
    METADATA,
    Column("name", String, primary_key=True),
    Column("key_hash", String(64), nullable=False, unique=True),
    Column("created", Double, nullable=False),
    Column("revoked", Double),
    # Only for listing: a key's own text holds its scopes, where they cannot be altered.
    Column("scopes", String),
)

AUDIT = Table(
    "tpsv_store_audit",
    METADATA,
    Column("number", _ROW_NUMBER, primary_key=True),
    Column("time", Double, nullable=False),
    Column("actor", String, nullable=False),
    Column("action", String, nullable=False),
    Column("name_hash", String(64), index=True),
    Column("detail", String, nullable=False),
    Column("ticket_id", String(32)),
    Column("reference", String),
    # Not `Erasable`: a page for each login would be most of a store, and these describe no voice.
    Column("sealed_scores", LargeBinary),
)

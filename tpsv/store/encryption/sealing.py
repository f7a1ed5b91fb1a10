"""Authenticated encryption that ties each value to the place where it belongs."""

import hmac
import json
import secrets
from functools import lru_cache, partial
from typing import Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from tpsv.errors import TpsvError
from tpsv.store.records import Context

NONCE_BYTES = 12


class Sealer:
    """AES-256-GCM, under a key that HMAC-SHA-256 derives from the store's key and a context.

    A derived key binds more than associated data would: without the context, which holds random
    ids, a stray ciphertext cannot be read even by someone who has the store's key.
    """

    def __init__(self, key: bytes, pepper: bytes, settings: bytes = b"") -> None:
        """`pepper` keys the hashes. It survives key rotation, as API keys cannot be rehashed.

        The store's `settings` are sealed in one value with it, so that nobody without the key can
        take them away and leave a store that opens.
        """
        self.settings = settings
        self.sealed_header: bytes | None = None
        self._key = key
        self._pepper = pepper
        # A login asks for the same few hashes dozens of times.
        self._hash = lru_cache(8)(partial(_derive, pepper))
        self.key_check = key_check(key)
        self.lineage = _derive(pepper, "lineage").hex()

    @classmethod
    def for_new_store(cls, key: bytes, settings: bytes = b"") -> Self:
        return cls(key, secrets.token_bytes(len(key)), settings)

    @classmethod
    def from_header(cls, key: bytes, sealed_pepper: bytes) -> Self:
        return cls(key, b"").with_header(sealed_pepper)

    def with_header(self, sealed_pepper: bytes) -> Self:
        plain, size = self.unseal(sealed_pepper, ("pepper",)), len(self._key)
        opened = type(self)(self._key, plain[:size], plain[size:])
        opened.sealed_header = sealed_pepper
        return opened

    def header(self) -> dict[str, str | bytes]:
        sealed = self.seal(self._pepper + self.settings, ("pepper",))
        return {"key_check": self.key_check, "sealed_pepper": sealed, "lineage": self.lineage}

    def with_key(self, key: bytes) -> Self:
        return type(self)(key, self._pepper, self.settings)

    def with_settings(self, settings: bytes) -> Self:
        return type(self)(self._key, self._pepper, settings)

    def name_hash(self, name: str) -> str:
        """Indexes hold this instead of the name, as databases do not wipe stale index entries."""
        return self._hash("name", name).hex()

    def secret_hash(self, secret: str) -> str:
        """Keyed, so that someone who can write to the database cannot add a secret of their own."""
        return _derive(self._pepper, "secret", secret).hex()

    def audio_hash(self, audio: bytes) -> str:
        return hmac.digest(_derive(self._pepper, "audio"), audio, "sha256").hex()

    def group_hash(self, group: str) -> str:
        return self._hash("group", group).hex()

    def seal(self, plain: bytes, context: Context) -> bytes:
        nonce = secrets.token_bytes(NONCE_BYTES)
        return nonce + self._cipher(context).encrypt(nonce, plain, None)

    def unseal(self, sealed: bytes, context: Context) -> bytes:
        try:
            parts = memoryview(sealed)
            return self._cipher(context).decrypt(parts[:NONCE_BYTES], parts[NONCE_BYTES:], None)
        except (InvalidTag, TypeError, ValueError) as error:
            raise corrupt_store() from error

    def _cipher(self, context: Context) -> AESGCM:
        return AESGCM(_derive(self._key, "seal", *context))


def key_check(key: bytes) -> str:
    """A fingerprint that identifies the key without revealing it."""
    return _derive(key, "key check").hex()


def _derive(key: bytes, *parts: str | float) -> bytes:
    # JSON keeps the parts apart: ("ab", "c") is not ("a", "bc").
    return hmac.digest(key, json.dumps(parts).encode(), "sha256")


def corrupt_store() -> TpsvError:
    return TpsvError(
        "corrupt_store",
        "A speaker's data in the store is damaged or was altered. "
        "`tpsv check` names what is damaged, and says what to do.",
    )

"""The store's key, and the encryption and hashing of values under it."""

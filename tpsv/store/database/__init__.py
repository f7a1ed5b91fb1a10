"""Reaching an SQLite or PostgreSQL database: its schema, migrations and transactions."""

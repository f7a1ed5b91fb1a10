"""The SQL statements on each table. They run inside a transaction that the caller opens."""

"""Enrols takes and judges an answer, with no store."""

"""Scorers of who is speaking."""

"""Scorers of what was said."""

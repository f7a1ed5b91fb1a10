"""Scores trials of speakers held apart, and fits scores and thresholds to them."""

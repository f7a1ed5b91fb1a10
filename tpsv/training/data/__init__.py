"""Reads, checks and divides the speech that a model is trained on."""

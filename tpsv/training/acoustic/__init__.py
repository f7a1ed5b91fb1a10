"""Trains the speaker-independent phoneme HMMs and the phoneme network."""

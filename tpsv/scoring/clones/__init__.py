"""Detectors of synthetic speech, each of which gives an utterance's naturalness."""

"""Analyses an utterance once, and measures it against a speaker's voiceprint."""

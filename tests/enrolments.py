"""Speakers for tests that are about something else than enrolling."""

from dataclasses import replace

from tpsv.engine.enrolment.takes import load_takes

_prepared = {}


def enrol_once(verifier, name, paths, texts=None):
    """Saves what `enroll` would, but no flags. A run analyses the same takes only once a model."""
    key = verifier.model.voiceprint_id, repr(paths), repr(texts)
    if key not in _prepared:
        takes = load_takes(verifier.model.language, paths, texts)
        new, _ = verifier.enrolling.prepare(name, takes, add=False, language=None, consent=None)
        _prepared[key] = replace(new, matches=())
    verifier.store.save_speaker(name, _prepared[key], expected_revision=None)

"""Finds the recordings that do not say what their transcripts do."""

from collections.abc import Sequence
from functools import partial

from tpsv.corpus.records import Utterance
from tpsv.hmm.alignment import Aligner
from tpsv.parallel import Progress, batches, map_work
from tpsv.text.language import Language
from tpsv.training.data.labels import label
from tpsv.training.data.survey import UsableUtterance


def mistranscribed(
    aligner: Aligner, language: Language, speech: Sequence[UsableUtterance], progress: Progress
) -> list[Utterance]:
    """Of speech that has texts."""
    utterances = [each.utterance for each in speech]
    work = partial(_wrong_ones, aligner, language)
    parts = map_work(work, batches(utterances), "Checking the transcripts", progress)
    return [utterance for part in parts for utterance in part]


def _wrong_ones(
    aligner: Aligner, language: Language, batch: Sequence[Utterance]
) -> list[Utterance]:
    def is_wrong(utterance: Utterance) -> bool:
        labelled = label(aligner, utterance.load(), language.transcribe(utterance.text or ""))
        return labelled is None or not labelled.matches_text()

    return list(filter(is_wrong, batch))

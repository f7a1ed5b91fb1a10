"""Lists the recordings that a recipe or the command line names."""

from dataclasses import replace
from pathlib import Path

from tpsv.corpus.problems import Report
from tpsv.corpus.reader import read_corpus
from tpsv.corpus.records import Utterance
from tpsv.errors import TpsvError
from tpsv.training.recipe import Source


def read_source(data: Path, source: Source, report: Report) -> list[Utterance]:
    corpus = read_corpus(data / source.path)
    for problem in corpus.problems:
        report(problem)
    named = {*source.only_speakers, *source.without_speakers}
    if absent := named - {utterance.speaker for utterance in corpus.utterances}:
        # A mistyped name would let in the very speaker who was to be kept out.
        raise TpsvError(
            "bad_config", f"{corpus.path} has no {', '.join(sorted(absent))}. Mend the recipe."
        )
    return [
        replace(utterance, speaker=source.prefix + utterance.speaker)
        for utterance in corpus.utterances
        if utterance.speaker not in source.without_speakers
        and (not source.only_speakers or utterance.speaker in source.only_speakers)
    ]

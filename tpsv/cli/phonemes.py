"""`tpsv phonemes`. Its slow imports wait until it is run."""

from typing import Annotated

from typer import Option

from tpsv.cli import options, study_options
from tpsv.cli.jobs import chosen_model, long_job
from tpsv.cli.study import publish
from tpsv.corpus.reader import read_corpus
from tpsv.studies.ranking.method_names import Method
from tpsv.studies.split import Sessions


def phonemes(
    corpus: study_options.CorpusPath,
    out: study_options.Out,
    method: Annotated[
        Method,
        Option(
            case_sensitive=False,
            help="VQ codebooks as in the paper, a covariance measure, or the adapted HMMs.",
        ),
    ] = Method.VQ,
    sessions: study_options.Sessions = Sessions.SAME,
    degrade: options.Degrade = "clean",
    tier: study_options.Tier = None,
    seed: study_options.Seed = 0,
    model: options.Model = None,
    lexicons: options.Lexicons = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Rank the phonemes by how well they tell a corpus's speakers apart.

    This is Eatock and Mason's study, with their checks and each speaker's best sounds.

    Example: tpsv phonemes LibriSpeech/dev-clean --out ranking
    """
    from tpsv.reports.output import make_report_folder
    from tpsv.reports.ranking.report import ranking_report
    from tpsv.studies.ranking.study import rank_phonemes
    from tpsv.studies.segments import Segmenter

    segmenter = Segmenter(chosen_model(model, lexicons), degrade, tier)
    listed = read_corpus(corpus)
    make_report_folder(out, "phonemes")
    with long_job(scheduler, corpus, segmenter.model) as progress:
        ranking = rank_phonemes(listed, segmenter, method, sessions, seed, progress)
    publish(ranking_report(ranking), out, ranking.skipped, listed)

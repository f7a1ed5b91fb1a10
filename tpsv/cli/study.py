"""`tpsv phonemes` and `tpsv study`. Their slow imports wait until they are run."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

from tpsv.cli import options
from tpsv.cli.jobs import chosen_model, long_job, run_facts, show_report
from tpsv.corpus.reader import read_corpus
from tpsv.errors import TpsvError
from tpsv.reports.output import Output
from tpsv.studies.ranking.method_names import Method
from tpsv.studies.split import Design, Sessions

app = Typer(
    name="study",
    help="Repeat the papers' experiments on your own corpus.",
    epilog="Example: tpsv study duration LibriSpeech/dev-clean --out duration",
    no_args_is_help=True,
)


def phonemes(
    context: Context,
    corpus: options.CorpusPath,
    out: options.Out,
    method: Annotated[
        Method,
        Option(
            case_sensitive=False,
            help="VQ codebooks as in the paper, a covariance measure, or the adapted HMMs.",
        ),
    ] = Method.VQ,
    sessions: options.Sessions = Sessions.SAME,
    degrade: options.Degrade = "clean",
    tier: options.Tier = None,
    seed: options.Seed = 0,
    model: options.Model = None,
    lexicons: options.Lexicons = None,
    language: options.Language = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Rank the phonemes by how well they tell speakers apart.

    This is Eatock and Mason's study, with their checks and each speaker's best sounds.

    Example: tpsv phonemes LibriSpeech/dev-clean --out ranking
    """
    from tpsv.reports.ranking.report import ranking_report
    from tpsv.studies.ranking.study import rank_phonemes
    from tpsv.studies.segments import Segmenter

    segmenter = Segmenter(chosen_model(model, lexicons, language), degrade, tier)
    listed = read_corpus(corpus)
    output = Output(out, context.command_path)
    output.prepare("report.html")
    with long_job(scheduler, corpus, segmenter.model) as progress:
        ranking = rank_phonemes(listed, segmenter, method, sessions, seed, progress)
    report = ranking_report(ranking)
    with output.replacing(run_facts(context, segmenter.model)) as new:
        report.write(new)
    show_report(report, out, ranking.skipped, listed)


@app.command()
def duration(
    context: Context,
    corpus: options.CorpusPath,
    out: options.Out,
    sessions: options.Sessions = Sessions.SAME,
    degrade: options.Degrade = "clean",
    seed: options.Seed = 0,
    scheduler: options.Scheduler = None,
) -> None:
    """Identify speakers from 2 to 15 s of training and 1 to 10 s of test.

    This is Magrin-Chagnolleau, Bonastre and Bimbot's table 2. It needs no transcripts.

    Example: tpsv study duration LibriSpeech/dev-clean --out duration
    """
    from tpsv.reports.second_order.duration import duration_report
    from tpsv.studies.second_order.duration import study_duration

    listed = read_corpus(corpus)
    output = Output(out, context.command_path)
    output.prepare("report.html")
    with long_job(scheduler, corpus, None) as progress:
        study = study_duration(listed, Design(sessions, degrade, seed), progress)
    report = duration_report(study)
    with output.replacing(run_facts(context, None)) as new:
        report.write(new)
    show_report(report, out, study.problems, listed)


@app.command()
def content(
    context: Context,
    corpus: options.CorpusPath,
    out: options.Out,
    sessions: options.Sessions = Sessions.SAME,
    degrade: options.Degrade = "clean",
    tier: options.Tier = None,
    seed: options.Seed = 0,
    model: options.Model = None,
    lexicons: options.Lexicons = None,
    language: options.Language = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Identify speakers from 1 s of one phonetic class, or of one phoneme.

    These are Magrin-Chagnolleau, Bonastre and Bimbot's tables 3 and 4.

    Example: tpsv study content LibriSpeech/dev-clean --out content
    """
    from tpsv.reports.second_order.content import content_report
    from tpsv.studies.second_order.content import study_content

    loaded, listed = chosen_model(model, lexicons, language), read_corpus(corpus)
    output = Output(out, context.command_path)
    output.prepare("report.html")
    with long_job(scheduler, corpus, loaded) as progress:
        study = study_content(listed, Design(sessions, degrade, seed), loaded, tier, progress)
    report = content_report(study)
    with output.replacing(run_facts(context, loaded)) as new:
        report.write(new)
    show_report(report, out, study.problems, listed)


@app.command()
def listening(
    context: Context,
    out: Annotated[Path, Option(metavar="FOLDER", help="The experiment's folder.")],
    corpus: Annotated[
        Path | None, Argument(metavar="[CORPUS]", help="The corpus to cut stimuli from.")
    ] = None,
    answers: Annotated[
        Path | None,
        Option(metavar="TABLE", help="Analyse this table of listener, stimulus and answer."),
    ] = None,
    speakers: Annotated[
        list[str] | None,
        Option("--speaker", help="One for each voice; by default eight of one sex and like pitch."),
    ] = None,
    vowels: Annotated[
        list[str] | None,
        Option("--vowel", help="One for each vowel; by default the nearest to a, e, i, o and u."),
    ] = None,
    sessions: options.Sessions = Sessions.SAME,
    degrade: options.Degrade = "clean",
    tier: options.Tier = None,
    seed: options.Seed = 0,
    model: options.Model = None,
    lexicons: options.Lexicons = None,
    language: options.Language = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Cut the syllables of Furui and Matsui's listening experiment, or analyse its answers.

    Example: tpsv study listening LibriSpeech/dev-clean --out experiment

    Then: tpsv study listening --answers answers.tsv --out experiment
    """
    from tpsv.reports.listening.stimuli import check_unused, stimuli_report, write_audio
    from tpsv.studies.listening.stimuli import VOWELS, ListeningOptions, design_experiment
    from tpsv.studies.segments import Segmenter

    if answers and not (corpus or speakers or vowels):
        _analyse(context, answers, out)
        return
    if answers or corpus is None:
        raise TpsvError(
            "bad_request", "Give either a corpus to cut, or --answers with --out and nothing else."
        )
    check_unused(out)
    segmenter = Segmenter(chosen_model(model, lexicons, language), degrade, tier)
    listed = read_corpus(corpus)
    choices = ListeningOptions(sessions, seed, speakers or (), vowels or VOWELS)
    output = Output(out, context.command_path)
    output.prepare("report.html")
    with long_job(scheduler, corpus, segmenter.model) as progress:
        experiment = design_experiment(listed, segmenter, choices, progress)
    report = stimuli_report(experiment)
    with output.replacing(run_facts(context, segmenter.model)) as new:
        write_audio(experiment, new)
        report.write(new)
    show_report(report, out, experiment.problems, listed)


def _analyse(context: Context, answers: Path, folder: Path) -> None:
    from tpsv.reports.listening.answers import listening_report
    from tpsv.studies.listening.analysis import analyse_answers
    from tpsv.studies.listening.answers import KEY_FILE, read_answers

    report = listening_report(analyse_answers(read_answers(answers, folder / KEY_FILE), folder))
    output = Output(folder, context.command_path, "analysis.json")
    output.prepare(report.page, *(sheet.name for sheet in report.sheets))
    with output.replacing(run_facts(context, None)) as new:
        report.write(new)
    show_report(report, folder)

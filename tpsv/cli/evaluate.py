"""`tpsv evaluate` and `tpsv calibrate`. Their slow imports wait until they are run."""

from functools import partial
from pathlib import Path
from typing import Annotated

from msgspec.structs import replace
from typer import Argument, Context, Option

from tpsv.cli import options
from tpsv.cli.jobs import chosen_judge, long_job, point_to_report, run_facts
from tpsv.cli.terminal import progress_bars, say
from tpsv.corpus.pairs import read_any_trials
from tpsv.decision.policy import policy_changes
from tpsv.engine.loading import load_judge, refuse_other_settings
from tpsv.errors import TpsvError
from tpsv.parallel import stop_workers
from tpsv.store.store import Store
from tpsv.verifier import Verifier


def evaluate(
    context: Context,
    folder: options.TrialFolder,
    out: Annotated[Path, Option(help="The folder for scores.tsv, metrics.json and report.html.")],
    enroll_from: options.EnrollFrom = None,
    degrade: options.Degrade = "clean",
    compare: Annotated[
        bool, Option("--compare", help="Also score Furui and Matsui's methods. Slower.")
    ] = False,
    references: options.References = None,
    second_answer: Annotated[
        bool,
        Option("--second-answer", help="Also measure logins, which ask again when unsure."),
    ] = False,
    learn: options.Learn = 0,
    method: options.Baseline = None,
    far: options.Far = None,
    strict: options.Strict = False,
    model: options.Model = None,
    config: options.Config = None,
    lexicons: options.Lexicons = None,
    language: options.Language = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Measure error rates on a trial list. Your store is left alone.

    Example: tpsv evaluate my-list --out results
    """
    import rich

    from tpsv.audio.degrade import CLEAN
    from tpsv.evaluation.baseline import evaluate_baseline
    from tpsv.evaluation.evaluate import evaluate
    from tpsv.evaluation.metrics import measure
    from tpsv.reports.evaluation.worst import Reproduction, failures
    from tpsv.reports.output import Output

    needs_model = compare or second_answer or strict or far is not None or references is not None
    if method and (needs_model or learn or model or config):
        raise TpsvError(
            "bad_request",
            f"{method} uses no model and no threshold. "
            "Leave out --compare, --second-answer, --learn, --references, --far, --strict, "
            "--model and --config.",
        )
    if method:
        loaded, again, score = None, None, partial(evaluate_baseline, method)
    else:
        judge = chosen_judge(model, config, far, lexicons or (), language)
        loaded = judge.model
        score = partial(
            evaluate,
            judge,
            compare=compare,
            references=references,
            second_answer=second_answer,
            learn=learn,
            strict=strict,
        )
        again = Reproduction.of(
            judge,
            folder,
            out,
            enroll_from=enroll_from,
            degrade=None if degrade == CLEAN else degrade,
            references=references,
            learn=learn or None,
            strict=strict,
        )
    trial_list = read_any_trials(folder, enroll_from)
    output = Output(out, context.command_path)
    output.prepare("report.html", "scores.tsv", "metrics.json")
    with long_job(scheduler, folder, loaded) as progress:
        scores = score(trial_list, degrade=degrade, progress=progress)
    # The plots' libraries load only now, in the room that the workers leave.
    stop_workers()
    from tpsv.reports.evaluation.errors import opening
    from tpsv.reports.evaluation.report import write_evaluation
    from tpsv.reports.evaluation.rows import main_tables

    metrics = measure(scores)
    with output.replacing(run_facts(context, loaded)) as new:
        write_evaluation(scores, metrics, new, again)
    for sentence in opening(metrics):
        say(sentence)
    rich.print(*main_tables(metrics))
    if again and (failed := failures(scores)):
        say()
        say(f"To see why the first of the worst trials failed: {again.command(failed[0] + 1)}")
    point_to_report(out / "report.html")


def calibrate(
    folder: Annotated[
        Path | None,
        Argument(
            metavar="[LIST_FOLDER]",
            help="A folder with enroll.tsv and trials.tsv. With none, the store's speakers.",
        ),
    ] = None,
    save: Annotated[bool, Option("--save", help="Make them the store's thresholds.")] = False,
    out: Annotated[Path | None, Option(help="A policy file to write, for --config.")] = None,
    enroll_from: options.EnrollFrom = None,
    store: options.Store = None,
    far: options.Far = None,
    degrade: options.Degrade = "clean",
    model: options.Model = None,
    config: options.Config = None,
    lexicons: options.Lexicons = None,
    language: options.Language = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Fit the thresholds to a trial list, or to the store.

    Example: tpsv calibrate my-list --out policy.toml
    """
    import rich

    from tpsv.calibration.policy import fit_thresholds, fit_to_store
    from tpsv.reports.calibration.report import check_replaceable, fitted_tables, write_policy
    from tpsv.reports.output import make_folder

    if store and not save if folder else degrade != "clean" or scheduler or enroll_from:
        raise TpsvError(
            "bad_request",
            "Give either a trial list or --store. "
            "--enroll-from, --degrade and --scheduler are for a list.",
        )
    if not (out or save):
        raise TpsvError("bad_request", "Give --save for the store, or --out for a policy file.")
    if out:
        check_replaceable(out)
    settings = None
    if save:
        with Store(store) as opened:
            settings = opened.settings.required()
        refuse_other_settings(settings, model, config)
    if folder:
        given = model, config, None, lexicons or (), language
        judge = load_judge(*given, settings) if settings else chosen_judge(*given)
        trial_list = read_any_trials(folder, enroll_from)
        if out:
            make_folder(out.parent)
        with long_job(scheduler, folder, judge.model) as progress:
            fitted = fit_thresholds(judge, trial_list, far, degrade, progress)
    else:
        with Verifier(store, model=model, config=config) as verifier, progress_bars() as progress:
            verifier.store.check()
            if out:
                make_folder(out.parent)
            fitted = fit_to_store(verifier, far, progress)
    if out:
        write_policy(fitted, out)
    rich.print(*fitted_tables(fitted))
    say()
    if settings:
        with Store(store) as opened:
            new = replace(settings, policy=policy_changes(fitted.policy))
            opened.settings.save(new, replacing=settings)
            say(f"Saved in {opened.database.name}. Every login uses it from now on.")
    else:
        say(f"Use it with `tpsv evaluate --config {out}`.")
        say(f"Save it in a store with `tpsv settings change --config {out}`.")

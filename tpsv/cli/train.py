"""`tpsv train`. Its slow imports wait until it is run."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tpsv.audio.kaldi_features import Toolkit
from tpsv.cli import options
from tpsv.cli.terminal import progress_bars, say, tell
from tpsv.engine.loading import find_model
from tpsv.errors import TpsvError
from tpsv.model.model import load_model
from tpsv.parallel import workers
from tpsv.reports.output import make_folder


def train(
    corpus: Annotated[
        list[Path],
        Argument(help="One or more corpora; or the folder from which a recipe's paths start."),
    ],
    out: Annotated[Path, Option(help="The model folder to make.")],
    lexicons: Annotated[
        list[Path] | None,
        Option("--lexicon", help="A pronouncing dictionary: lines of `word PH ON EMES`."),
    ] = None,
    base: Annotated[
        Path | None,
        Option(help="Keep the models and language of this one; `english` is built in."),
    ] = None,
    prompts: Annotated[
        Path | None,
        Option(help="A grammar (.toml) or word list; by default words that many speakers said."),
    ] = None,
    recipe: Annotated[
        Path | None, Option(help="Settings that differ from the defaults, such as the seed.")
    ] = None,
    tier: Annotated[str | None, Option(help="The TextGrids' tier of phonemes.")] = None,
    embedding: Annotated[
        Path | None,
        Option(help="A WeSpeaker or 3D-Speaker ONNX file, in place of the built-in embedding."),
    ] = None,
    toolkit: Annotated[
        Toolkit | None,
        Option(help="Which of them trained the embedding, if its file does not say."),
    ] = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Train a model for a language. After a kill, the same command carries on.

    Example: tpsv train corpus --lexicon french.dict --out french
    """
    import rich

    from tpsv.reports.training.report import closing_lines, held_out_table, pass_line
    from tpsv.training.recipe import read_recipe
    from tpsv.training.request import Request
    from tpsv.training.train import train_model

    given = tuple(corpus), out, read_recipe(recipe), tuple(lexicons or ())
    kept = load_model(find_model(base)) if base else None
    request = Request(*given, kept, prompts, tier, embedding, toolkit)
    make_folder(out)
    try:
        with workers(scheduler, [*corpus, out]), progress_bars() as progress:
            trained = train_model(request, progress, lambda done: tell(pass_line(done)))
    except KeyboardInterrupt:
        raise TpsvError(
            "interrupted", "Training was stopped. The same command carries on."
        ) from None
    rich.print(held_out_table(trained))
    for line in closing_lines(trained, out):
        say(line)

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
    out: Annotated[Path, Option(help="The model folder to make.")],
    corpus: Annotated[
        list[Path] | None,
        Argument(help="Any corpora; or the folder from which a recipe's paths start."),
    ] = None,
    lexicons: Annotated[
        list[Path] | None,
        Option(
            "--lexicon",
            help="Lines of a word and its IPA; with a corpus, any phonemes.",
        ),
    ] = None,
    base: Annotated[
        Path | None,
        Option(help="Start from this model; `english` and `english-neural` are built in."),
    ] = None,
    prompts: Annotated[
        Path | None,
        Option(help="A grammar (.toml) or word list; by default words of the corpus or lexicon."),
    ] = None,
    digits: Annotated[
        str | None, Option(help="The words for 0 to 9, in quotes. `un|une` is either word.")
    ] = None,
    from_scratch: Annotated[
        bool,
        Option("--from-scratch", help="Train the lexicon's own phonemes, and borrow none."),
    ] = False,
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
    """Make a model for a language, even with no corpus. After a kill, the command carries on.

    Example: tpsv train --lexicon french.dict --out french
    """
    import rich

    from tpsv.reports.training.report import closing_lines, pass_line, tables
    from tpsv.training.recipe import read_recipe
    from tpsv.training.request import Request
    from tpsv.training.train import train_model

    corpora = tuple(corpus or ())
    given = corpora, out, read_recipe(recipe), tuple(lexicons or ())
    kept = load_model(find_model(base)) if base else None
    request = Request(*given, kept, prompts, tier, embedding, toolkit, digits, from_scratch)
    make_folder(out)
    try:
        with workers(scheduler, [*corpora, out]), progress_bars() as progress:
            trained = train_model(request, progress, lambda done: tell(pass_line(done)))
    except KeyboardInterrupt:
        raise TpsvError(
            "interrupted", "Training was stopped. The same command carries on."
        ) from None
    for table in tables(trained):
        rich.print(table)
    for line in closing_lines(trained, out):
        say(line)

"""`tpsv identify`."""

from typing import Annotated

from typer import Argument, Option

from tpsv.cli import options
from tpsv.cli.recordings import BareEncoding, BareRate, audio_argument
from tpsv.cli.terminal import print_json, say
from tpsv.cli.verify import exit_status
from tpsv.decision.reasons import Decision
from tpsv.errors import TpsvError
from tpsv.screening.identify import DEFAULT_TOP, Identification, Outcome
from tpsv.verifier import Verifier

_EXITS_AS = {
    Outcome.IDENTIFIED: Decision.ACCEPT,
    Outcome.NEAREST: Decision.ACCEPT,
    Outcome.NONE: Decision.REJECT,
    Outcome.RETRY: Decision.RETRY,
}


def identify(
    audio: Annotated[str, Argument(help="A recording of any words, or - for standard input.")],
    method: options.Baseline = None,
    top: Annotated[int, Option(min=1, metavar="N", help="List so many speakers.")] = DEFAULT_TOP,
    encoding: BareEncoding = None,
    sample_rate: BareRate = None,
    as_json: options.Json = False,
    far: Annotated[
        float | None,
        Option(help="The share of strangers who may be given a name: 0.01, the default, is 1 %."),
    ] = None,
    store: options.Store = None,
    model: options.Model = None,
    config: options.Config = None,
) -> None:
    """Say which enrolled speaker a voice is, if any.

    No words are checked, so a replay passes: for a login, use `tpsv verify`.
    Exits 0 with a name, 1 for none of them, 3 to ask for another try, and 2 on an error.

    Example: tpsv identify voicemail.wav
    """
    if method and far is not None:
        raise TpsvError("bad_request", f"{method} has no threshold to set. Leave out --far.")
    with Verifier(store, model=model, config=config, far=far) as verifier:
        verifier.store.refuse_missing()
        source = audio_argument(audio, encoding, sample_rate)
        result = verifier.identify(source, method=method, top=top)
    if as_json:
        print_json(result)
    else:
        _show(result)
    raise exit_status(_EXITS_AS[result.outcome])


def _show(result: Identification) -> None:
    say(f"{result.outcome}{f' ({result.reason})' if result.reason else ''}: {result.message}")
    for candidate in result.ranking:
        say(f"  {candidate.score:7.2f}  {candidate.speaker}")
    if result.threshold is not None:
        say(f"  Among {result.enrolled:,} enrolled, a name needs {result.threshold:.2f}.")

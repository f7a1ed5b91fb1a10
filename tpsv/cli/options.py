"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tpsv.baselines.covariance import Measure
from tpsv.store.learning import MAX_LEARNED_TAKES
from tpsv.studies import split

Speaker = Annotated[str, Argument(help="The speaker's name.", show_default=False)]
TrialFolder = Annotated[
    Path,
    Argument(
        metavar="LIST",
        help="A folder with enroll.tsv and trials.tsv, a file of VoxCeleb pairs, "
        "a Kaldi data folder with trials, or ASVspoof's file of trials.",
    ),
]
EnrollFrom = Annotated[
    Path | None,
    Option(metavar="FOLDER", help="For Kaldi's trials, the data folder of their enrolments."),
]
References = Annotated[
    int | None,
    Option(metavar="N", min=0, help="The most of the list's other speakers to use as references."),
]
Learn = Annotated[
    int,
    Option(
        metavar="N",
        min=0,
        max=MAX_LEARNED_TAKES,
        help="First confirm so many of each speaker's genuine trials, from one session.",
    ),
]
Store = Annotated[
    str | None,
    Option(help="A file or postgresql:// URL; by default TPSV_STORE, or one in your data folder."),
]
Model = Annotated[
    Path | None,
    Option(
        help="`english`, `english-neural`, or a folder from `tpsv train`; "
        "by default TPSV_MODEL, else the store's, else `english`."
    ),
]
Config = Annotated[Path | None, Option(help="A policy file; by default the store's policy.")]
Far = Annotated[
    float | None,
    Option(help="The share of impostors who may get in: 0.01, the default, is 1 %."),
]
Strict = Annotated[
    bool,
    Option("--strict", help="As for a large payment: fewer clones pass, and fewer honest people."),
]
Lexicons = Annotated[
    list[Path] | None,
    Option("--lexicon", help="A file of `word PH ON EMES` lines; by default TPSV_LEXICON."),
]
Language = Annotated[
    str | None,
    Option(
        metavar="CODE", help="en, es, fr, de, pt or zh. By default the speaker's, or the store's."
    ),
]
Baseline = Annotated[
    Measure | None,
    Option(
        case_sensitive=False,
        help="A covariance measure in place of the model: a baseline that has no threshold.",
    ),
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="A Dask scheduler to run on; by default this machine's cores."),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Degrade = Annotated[
    str,
    Option(
        metavar="NAME",
        help="A bad channel, such as telephone, noise-15, reverb or clipping, or a random one, "
        "such as codec:3. On both sides; with test- in front, on the tests alone.",
    ),
]
CorpusPath = Annotated[
    Path,
    Argument(
        metavar="CORPUS",
        help="A table of speaker, audio and text, a folder of speakers, "
        "a Kaldi data folder or a LibriSpeech folder.",
    ),
]
Out = Annotated[Path, Option(metavar="FOLDER", help="The folder for the tables and report.html.")]
Sessions = Annotated[
    split.Sessions,
    Option(
        case_sensitive=False,
        help="Whether the tests come from the training sessions or from others. "
        "Within a session, a study partly measures the microphone.",
    ),
]
Tier = Annotated[
    str | None,
    Option(metavar="NAME", help="The phoneme tier of the recordings' own TextGrids."),
]
Seed = Annotated[int, Option(min=0, help="Seeds the split into training and test.")]

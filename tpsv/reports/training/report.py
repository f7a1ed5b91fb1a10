"""What `tpsv train` prints."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tpsv.audio.spectrogram import Band
from tpsv.calibration.validation import SPEAKERS_TO_CROSS_VALIDATE
from tpsv.calibration.voice import SAFE_SPEAKERS
from tpsv.corpus.trials import Kind
from tpsv.engine.effectiveness import MIN_PROMPT_BITS
from tpsv.reports.tables import Row, Table, figure
from tpsv.training.result import Calibrated, Trained, Tried, Way
from tpsv.training.run import Pass
from tpsv.training.train import PROBLEM_FILE

_COLUMNS = {
    Kind.TARGET_CORRECT: "genuine",
    Kind.IMPOSTOR_CORRECT: "impostor",
    Kind.TARGET_WRONG: "replay",
    Kind.TARGET_NEAR: "near",
}
_WAYS = {
    Way.BORROWED: "The model borrows the nearest English phonemes.",
    Way.ADAPTED: "The model borrows English phonemes, and its network was adapted to the corpus.",
    Way.FROM_SCRATCH: "The model's phonemes were trained from scratch.",
    Way.BASE: "The base model's phoneme models were kept.",
}
_GAIN = "That made clearly fewer errors on the speakers held apart, and no more of any kind."
_NO_GAIN = (
    "Training on the corpus was not clearly better for the speakers held apart. Add speakers."
)
_PAIRS_SHOWN = 10


def pass_line(done: Pass) -> str:
    models = f"{done.gaussians} Gaussians a phoneme{' in context' * done.in_context}"
    return (
        f"Pass {done.number}, {models}, {60 * done.hours:.0f} minutes of speech: "
        f"log-likelihood {done.log_likelihood:.3f} a frame"
    )


def closing_lines(trained: Trained, out: Path) -> Iterator[str]:
    yield ""
    yield _WAYS[trained.way]
    if trained.tried:
        yield _NO_GAIN if trained.way == Way.BORROWED else _GAIN
    yield from trained.notes
    if learnt := trained.learnt:
        yield (
            f"Trained on {learnt.hours:.2f} hours from {learnt.speakers} speakers, "
            f"{learnt.transcribed_hours:.2f} of them transcribed."
        )
    calibrated = trained.calibrated
    fitted_voice = calibrated is not None and calibrated.fitted_voice
    if calibrated and (gates := ["text"] * calibrated.fitted_text + ["voice"] * fitted_voice):
        yield f"Fitted to {calibrated.speakers} speakers: the {' and the '.join(gates)} gate."
    if not fitted_voice:
        yield "The voice is judged by the thresholds that come with its embedding."
    yield f"Prompts have {trained.prompt_bits:.1f} bits of entropy."
    if Band.WIDE not in trained.bands:
        yield "The model is best for telephone speech: its phonemes are heard only up to 3.7 kHz."
    if trained.problems:
        yield f"Problems: {len(trained.problems):,}, all in {out / PROBLEM_FILE}. The first:"
        yield f"  {trained.problems[0]}"
    yield from (f"Caution: {caution}" for caution in _cautions(trained))
    yield f"Try it: tpsv enroll NAME --model {out}"


def _cautions(trained: Trained) -> Iterator[str]:
    if (fitted := trained.calibrated) and fitted.fitted_voice and fitted.speakers < SAFE_SPEAKERS:
        yield (
            "the corpus is too small to set safe thresholds for this embedding, which takes "
            f"{SAFE_SPEAKERS} speakers held apart. These are estimates with a margin: more genuine "
            "attempts will fail, and more impostors than --far says may still get in. Before you "
            "rely on the model, add speakers, or run `tpsv calibrate` on other people's "
            "recordings."
        )
    if trained.prompt_bits < MIN_PROMPT_BITS:
        yield "a prompt may come again, and a recording then passes. Add to the language's prompts."
    if alike := trained.alike_words:
        pairs = ", ".join(" and ".join(pair) for pair in alike[:_PAIRS_SHOWN])
        yield (
            f"some words of the prompts sound alike to the model, so a recording of one passes for "
            f"the other. Delete one of each pair. Pairs: {len(alike)}, such as {pairs}."
        )
    if (
        trained.way == Way.FROM_SCRATCH
        and trained.learnt
        and (rare := trained.learnt.rare_phonemes)
    ):
        yield f"these phonemes were hardly heard, and fit badly: {' '.join(rare)}"


def tables(trained: Trained) -> Iterator[Table]:
    if trained.tried:
        yield _tried_table(trained.tried)
    if trained.calibrated:
        yield _held_out_table(trained.calibrated)


def _tried_table(tried: Sequence[Tried]) -> Table:
    return Table(
        "Trials whose words passed",
        ("phoneme models", *(_COLUMNS[kind] for kind in tried[0].passes), "threshold raised by"),
        [Row((each.way, *map(str, each.passes.values()), f"{each.caution:g}")) for each in tried],
        note="The same trials of the speakers held apart, under all conditions.",
    )


def _held_out_table(calibrated: Calibrated) -> Table:
    rows = []
    for each in calibrated.held_out:
        percent = {kind: 100 * share for kind, share in each.accepted.items()}
        rows.append(
            Row((each.trial_list, each.condition, *(figure(percent.get(k)) for k in _COLUMNS)))
        )
    return Table(
        "Accepted, in per cent",
        ("list", "condition", *_COLUMNS.values()),
        rows,
        note=f"With nobody else enrolled. {_how_judged(calibrated)}",
        text_columns=2,
    )


def _how_judged(calibrated: Calibrated) -> str:
    if not (calibrated.fitted_text or calibrated.fitted_voice):
        return "Nothing was trained on these speakers."
    if calibrated.speakers < SPEAKERS_TO_CROSS_VALIDATE:
        return "It was calibrated on these very trials: others will do worse."
    return (
        "Each row is judged by a calibration that was fitted without its list, its "
        "family of channels or, if there is one list, its speakers."
    )

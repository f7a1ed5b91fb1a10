"""What `tpsv train` prints."""

from collections.abc import Iterator
from pathlib import Path

from tpsv.audio.spectrogram import Band
from tpsv.calibration.validation import SPEAKERS_TO_CROSS_VALIDATE
from tpsv.calibration.voice import SAFE_SPEAKERS
from tpsv.corpus.trials import Kind
from tpsv.engine.effectiveness import MIN_PROMPT_BITS
from tpsv.reports.tables import Row, Table, figure
from tpsv.training.result import Trained
from tpsv.training.run import Pass
from tpsv.training.train import PROBLEM_FILE

_COLUMNS = {
    Kind.TARGET_CORRECT: "genuine",
    Kind.IMPOSTOR_CORRECT: "impostor",
    Kind.TARGET_WRONG: "replay",
    Kind.TARGET_NEAR: "near",
}


def pass_line(done: Pass) -> str:
    models = f"{done.gaussians} Gaussians a phoneme{' in context' * done.in_context}"
    return (
        f"Pass {done.number}, {models}, {60 * done.hours:.0f} minutes of speech: "
        f"log-likelihood {done.log_likelihood:.3f} a frame"
    )


def closing_lines(trained: Trained, out: Path) -> Iterator[str]:
    yield ""
    if learnt := trained.learnt:
        yield (
            f"Trained on {learnt.hours:.2f} hours from {learnt.speakers} speakers, "
            f"{learnt.transcribed_hours:.2f} of them transcribed."
        )
    else:
        yield "The base model's phoneme models were kept."
    calibrated = trained.calibrated
    gates = ["text"] * calibrated.fitted_text + ["voice"] * calibrated.fitted_voice
    yield f"Fitted to {calibrated.speakers} speakers: the {' and the '.join(gates)} gate."
    if not calibrated.fitted_voice:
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
    if trained.calibrated.fitted_voice and trained.calibrated.speakers < SAFE_SPEAKERS:
        yield (
            "the corpus is too small to set safe thresholds for this embedding, which takes "
            f"{SAFE_SPEAKERS} speakers held apart. These are estimates with a margin: more genuine "
            "attempts will fail, and more impostors than --far says may still get in. Before you "
            "rely on the model, add speakers, or run `tpsv calibrate` on other people's "
            "recordings."
        )
    if trained.prompt_bits < MIN_PROMPT_BITS:
        yield "a prompt may come again, and a recording then passes. Add to the language's prompts."
    if trained.learnt and (rare := trained.learnt.rare_phonemes):
        yield f"these phonemes were hardly heard, and fit badly: {' '.join(rare)}"


def held_out_table(trained: Trained) -> Table:
    rows = []
    for each in trained.calibrated.held_out:
        percent = {kind: 100 * share for kind, share in each.accepted.items()}
        rows.append(
            Row((each.trial_list, each.condition, *(figure(percent.get(k)) for k in _COLUMNS)))
        )
    return Table(
        "Accepted, in per cent",
        ("list", "condition", *_COLUMNS.values()),
        rows,
        note="With nobody else enrolled. "
        + (
            "Each row is judged by a calibration that was fitted without its list, its "
            "family of channels or, if there is one list, its speakers."
            if trained.calibrated.speakers >= SPEAKERS_TO_CROSS_VALIDATE
            else "It was calibrated on these very trials: others will do worse."
        ),
        text_columns=2,
    )

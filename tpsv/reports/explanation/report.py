"""What `tpsv explain` writes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple
from pathlib import Path

from tpsv.evaluation.one_trial import Unscored
from tpsv.operations.explanation import CloneCues, Explanation, Stretch
from tpsv.reports.explanation.plots import among_references, timeline
from tpsv.reports.page import Gallery, Prose, Section, write_page
from tpsv.reports.tables import Row, Table, figure

_TIMELINE = (
    "A bar is a phoneme, and a line a word. Voice: above zero the sound is more like the "
    "speaker's than like anyone's. Words: at zero the prompt's sound fits as well as any could, "
    "and orange marks a poor fit. Hatching marks other speech, which is blanked where it was "
    "set aside."
)
_REFERENCES = (
    "The speaker score grows with the answer's lead over the likeliest impostors, whose level is "
    "the dashed line. A shared microphone or line raises all these cosines alike."
)


def write_explanation(
    found: Explanation | Unscored, path: Path, setting: Mapping[str, str] | None = None
) -> None:
    """setting: more facts for the head of the page"""
    result = found.result
    facts = {"speaker": found.speaker, "prompt": result.prompt or "none", "model": found.model}
    sections: list[Section] = [Prose([found.cause])]
    if isinstance(found, Explanation):
        facts |= {"band": found.band.value} if found.band else {}
        sections += _sections(found)
    title = f"{result.decision.capitalize()}: {result.reason.replace('_', ' ')}"
    write_page(path, title, {**facts, **(setting or {})}, sections, figures_of(path))


def summary(found: Explanation | Unscored) -> Iterator[str]:
    """The lines for a terminal."""
    result = found.result
    yield f"{result.decision} ({result.reason}): {found.cause}"
    if isinstance(found, Explanation):
        yield from (f"  {sentence}" for sentence in _gate_scores(found))


def figures_of(page: Path) -> Path:
    return page.with_name(f"{page.stem}-figures")


def _gate_scores(found: Explanation) -> Iterator[str]:
    for gate, (score, needed) in found.result.gates().items():
        more = round(score - needed - found.margins[gate], 1)
        caution = f", and {more} more as the words had to be searched for" if more else ""
        yield f"The {gate} score is {score:.1f}, against a threshold of {needed:.1f}{caution}."


def _sections(found: Explanation) -> Iterator[Section]:
    if scores := [*_gate_scores(found)]:
        yield Prose(scores)
    if found.spectrogram:
        yield Gallery("Sound and evidence", [timeline(found, found.spectrogram)], _TIMELINE)
    if found.likenesses:
        plots = [among_references(each, found.speaker) for each in found.likenesses]
        yield Gallery("Among the references", plots, _REFERENCES)
    if found.cues:
        yield _cues(found.cues)
    if found.result.posterior_score is not None:
        yield _equation_1(found)
    if found.words:
        yield _stretches("Words", "word", found.words)
        yield _stretches("Phonemes", "phoneme", found.phonemes)


def _cues(cues: CloneCues) -> Table:
    rows = [
        Row((name, beside, *map(figure, astuple(cue))))
        for name, beside, cue in (
            ("cosine", "this person's usual one", cues.closeness),
            ("naturalness", "the enrolment's", cues.naturalness),
        )
    ]
    note = (
        "The clone score joins the last column, which is in standard deviations of honest answers "
        "and is about 0 for those. A clone tends to be below in both, and another person in the "
        "cosine."
    )
    columns = "cue", "set beside", "this answer", "beside", "deviations"
    return Table("The cues to a clone", columns, rows, note, text_columns=2)


def _equation_1(found: Explanation) -> Table:
    rows = [
        ("speaker term", "the speaker's sentence HMM against anyone's", found.speaker_term),
        ("text term", "anyone's sentence HMM against the universal GMM", found.text_term),
        ("log L", "their sum, which is posterior_score", found.result.posterior_score),
    ]
    note = "Furui and Matsui's score, in nats a frame. The speaker score weighs the first term."
    cells = [Row((term, meaning, figure(value, 3))) for term, meaning, value in rows]
    return Table("Equation 1", ("term", "compares", "value"), cells, note, text_columns=2)


def _stretches(title: str, kind: str, stretches: Sequence[Stretch]) -> Table:
    rows = [
        Row(
            (
                each.label if kind == "word" else f"{each.label} in {each.word}",
                *map(figure, (each.start, each.end, each.voice, each.text_term, each.fit)),
            )
        )
        for each in stretches
    ]
    return Table(title, (kind, "start", "end", "speaker term", "text term", "fit"), rows)

"""Writes a corpus's trial list as a folder that `tpsv evaluate` reads."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tpsv.audio.decode import encode_flac
from tpsv.corpus.records import Corpus, Utterance
from tpsv.corpus.spoofs import without_spoofs
from tpsv.corpus.tables import write_table
from tpsv.corpus.trials import Kind
from tpsv.decision.rule import poor_sound
from tpsv.engine.answer import analyse_prompted
from tpsv.engine.evidence import describe_sound
from tpsv.engine.judge import MAX_ATTEMPT_SECONDS, Judge
from tpsv.errors import TpsvError
from tpsv.evaluation.making import is_sayable, make_trial_list
from tpsv.files import writing
from tpsv.parallel import Progress, map_batched, no_progress
from tpsv.scoring.utterance import analyse_without_text
from tpsv.units import SAMPLE_RATE


@dataclass(frozen=True)
class MadeList:
    """`across_sessions` counts the speakers whose tests share no session with their takes.

    `hopeless` counts the recordings that could never pass, and so are no tests, by their fault.
    """

    speakers: int
    across_sessions: int
    trials: dict[Kind, int]
    has_text: bool
    unused_texts: int
    spoofs: int
    hopeless: dict[str, int]


def write_trial_list(
    corpus: Corpus,
    judge: Judge,
    folder: Path,
    seed: int,
    *,
    no_text: bool = False,
    progress: Progress = no_progress,
) -> MadeList:
    """Recordings stay where they are, but segments are cut into the folder."""
    folder = folder.absolute()
    with writing(folder):
        if folder.exists() and any(folder.iterdir()):
            raise TpsvError(
                "folder_exists", f"{folder} holds a list or other files. Give --out a new folder."
            )
    spoken = without_spoofs(corpus.path, corpus.utterances)
    sayable = [] if no_text else [u for u in spoken if is_sayable(judge.model.language, u.text)]
    usable = sayable or [replace(each, text=None) for each in spoken]
    by_path = {
        _whole_file(each, folder / "audio" / f"{n:06}.flac"): each for n, each in enumerate(usable)
    }
    hopeless = Counter[str]()

    def can_pass(tests: Sequence[Utterance]) -> list[Utterance]:
        recordings = [by_path[each.path] for each in tests]
        faults = [*map_batched(partial(_why_hopeless, judge), recordings, "Checking", progress)]
        hopeless.update(filter(None, faults))
        return [each for each, fault in zip(tests, faults, strict=True) if not fault]

    placed = [replace(each, path=path) for path, each in by_path.items()]
    made = make_trial_list(folder, placed, seed, can_pass)
    if len(set(made.speaker_of.values())) < 2:
        causes = (f"Left out, as no answer {why} can pass: {n:,}. " for why, n in hopeless.items())
        raise TpsvError(
            "too_few_speakers",
            "A trial list needs two speakers who each have two recordings. "
            f"{''.join(causes)}Run `tpsv corpus check` on {corpus.path}.",
        )
    used = {p: by_path[p] for p in (*(row.path for row in made.enrolments), *made.speaker_of)}
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for path, each in used.items():
            if path != each.path:
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(encode_flac(each.load()))

    def written(path: Path) -> Path:
        return path.relative_to(folder) if path.is_relative_to(folder) else path

    rows = ((u.speaker, written(path), u.text, u.sex, u.session) for path, u in used.items())
    write_table(folder / "corpus.tsv", ("speaker", "audio", "text", "sex", "session"), rows)
    takes = ((row.speaker, written(row.path), row.text) for row in made.enrolments)
    write_table(folder / "enroll.tsv", ("speaker", "audio", "text"), takes)
    trials = ((t.speaker, written(t.path), t.prompt, t.kind) for t in made.trials)
    write_table(folder / "trials.tsv", ("speaker", "audio", "prompt", "kind"), trials)

    enrolled_in = {(row.speaker, used[row.path].session) for row in made.enrolments}
    tested_in = {(speaker, used[path].session) for path, speaker in made.speaker_of.items()}
    speakers, same = ({name for name, _ in s} for s in (tested_in, tested_in & enrolled_in))
    counts = Counter(trial.kind for trial in made.trials)
    kinds = {kind: counts[kind] for kind in Kind if counts[kind]}
    left_out = len(spoken) - len(usable), len(corpus.utterances) - len(spoken)
    return MadeList(len(speakers), len(speakers - same), kinds, bool(sayable), *left_out, hopeless)


def _why_hopeless(judge: Judge, test: Utterance) -> str | None:
    """By its length alone. Noise or a broken file is a real failure, which a list has to keep."""
    model, policy = judge.model, judge.policy
    try:
        samples = test.opening(MAX_ATTEMPT_SECONDS + 0.5)
    except TpsvError:
        return None
    if (seconds := len(samples) / SAMPLE_RATE) > MAX_ATTEMPT_SECONDS:
        return f"of over {MAX_ATTEMPT_SECONDS} s"
    evidence = describe_sound(
        analyse_prompted(model, samples, test.text)
        if test.text
        else analyse_without_text(model.aligner, samples)
    )
    is_clear = not poor_sound(evidence, policy)
    if (evidence.speech_seconds if is_clear else seconds) < policy.min_speech_seconds:
        return f"with under {policy.min_speech_seconds:g} s of speech"
    # With no text, the phonemes are those that were heard, which noise can hide.
    phonemes, least = (
        evidence.phonemes if is_clear or test.text else None,
        policy.min_prompt_phonemes,
    )
    return f"of under {least} phonemes" if phonemes is not None and phonemes < least else None


def _whole_file(utterance: Utterance, cut: Path) -> Path:
    is_whole = not (utterance.start or utterance.end) and utterance.channel is None
    return utterance.path if is_whole else cut

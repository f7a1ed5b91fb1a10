"""The audio, key, answer sheet and report of a listening experiment that is yet to be run."""

import io
from collections import Counter
from pathlib import Path

import soundfile
from matplotlib.axes import Axes

from tpsv.errors import TpsvError
from tpsv.files import writing
from tpsv.reports.page import Gallery
from tpsv.reports.plots import BLUE, INK, Plot, draw
from tpsv.reports.study import Sheet, StudyReport, corpus_facts, rounded, skipped_sheet
from tpsv.reports.tables import Row, Table, figure
from tpsv.studies.listening import paper
from tpsv.studies.listening.answers import ANSWER_COLUMNS, KEY_FILE
from tpsv.studies.listening.stimuli import REPEATS, SYLLABLES, Direction, Experiment, Stimulus
from tpsv.studies.listening.syllables import Syllable
from tpsv.units import SAMPLE_RATE, Samples

_PLAYLIST = "playlist.tsv"


def check_unused(folder: Path) -> None:
    """Answers mean nothing without the key that they were collected with."""
    if (folder / KEY_FILE).exists() or (folder / _PLAYLIST).exists():
        raise TpsvError(
            "folder_in_use",
            f"{folder} already holds an experiment, which answers may refer to. "
            "Choose another folder, or delete it.",
        )


def write_audio(experiment: Experiment, folder: Path) -> None:
    for number, voice in enumerate(experiment.voices, start=1):
        _write_wav(folder / _introduction(number), voice.samples)
    for stimulus in experiment.stimuli:
        _write_wav(folder / _audio(stimulus), stimulus.samples)


def stimuli_report(experiment: Experiment) -> StudyReport:
    cut = [each.syllable for each in experiment.stimuli if each.direction is Direction.FORWARD]
    voices, problems = experiment.voices, experiment.problems
    facts = corpus_facts(experiment.corpus, [v.name for v in voices], experiment.design, problems)
    introductions = [
        [voice.name, rounded(voice.pitch), _introduction(number)]
        for number, voice in enumerate(voices, start=1)
    ]
    playlist = [[None, each.name, None, _audio(each)] for each in experiment.playlist]
    sheets = [
        _key(experiment),
        Sheet(_PLAYLIST, [*ANSWER_COLUMNS, "audio"], playlist),
        Sheet("voices.tsv", ["speaker", "pitch_hz", "audio"], introductions),
        skipped_sheet(problems),
    ]
    sections: list[Table | Gallery] = [_counts(experiment, cut), Gallery("Vowels", [_lengths(cut)])]
    return StudyReport("Stimuli for a listening experiment", facts, sections, sheets)


def _audio(stimulus: Stimulus) -> str:
    return f"stimuli/{stimulus.name}.wav"


def _introduction(number: int) -> str:
    """The file is numbered, since a speaker's name may not be a valid file name."""
    return f"voices/{number}.wav"


def _write_wav(path: Path, samples: Samples) -> None:
    wav = io.BytesIO()
    soundfile.write(wav, samples, SAMPLE_RATE, "PCM_16", format="WAV")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(wav.getvalue())


def _key(experiment: Experiment) -> Sheet:
    def row(stimulus: Stimulus) -> list[object]:
        own = stimulus.syllable
        return [
            *(stimulus.name, own.speaker, own.vowel, stimulus.direction.value),
            *(" ".join(own.phonemes), round(1000 * own.vowel_seconds), own.utterance),
            *(rounded(own.start), rounded(own.end), _audio(stimulus)),
            experiment.paper_vowels.get(own.vowel),
        ]

    columns = "stimulus speaker vowel direction syllable vowel_ms utterance start end audio"
    return Sheet(KEY_FILE, [*columns.split(), "paper_vowel"], [*map(row, experiment.stimuli)])


def _counts(experiment: Experiment, cut: list[Syllable]) -> Table:
    counts, vowels = Counter((each.speaker, each.vowel) for each in cut), experiment.vowels
    rows = [
        Row([voice.name, figure(voice.pitch, 0), *(str(counts[voice.name, v]) for v in vowels)])
        for voice in experiment.voices
    ]
    note = (
        f"{len(cut)} syllables, each forward and reversed, and played {REPEATS} times. The paper "
        f"had {SYLLABLES} in every cell; fewer means that the speech ran out. The corpora differ: "
        f"it had {paper.CORPUS}. Nobody has heard these yet, so there is no result."
    )
    return Table("Syllables", ["speaker", "pitch (Hz)", *vowels], rows, note)


def _lengths(cut: list[Syllable]) -> Plot:
    lengths = [round(1000 * each.vowel_seconds) for each in cut]

    def paint(axes: Axes) -> None:
        axes.hist(lengths, range(45, max(lengths) + 15, 10), color=BLUE, alpha=0.6)
        axes.axvline(sum(lengths) / len(lengths), color=BLUE, label="mean")
        axes.axvline(paper.MEAN_VOWEL_MS, color=INK, linestyle=":", label="the paper's mean")
        axes.set(xlabel="vowel (ms)", ylabel="syllables")
        axes.legend()

    return draw("Lengths of the vowels", paint, (3.8, 3.0))

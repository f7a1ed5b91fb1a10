"""Lays out Common Voice's transcribed clips, for the phoneme network and the text gate.

Usage: python benchmarks/common_voice.py DATA_FOLDER CODE=FOLDER ...

Each FOLDER is one language of Common Voice, with validated.tsv and clips. A CODE may come twice.
Speakers who are not in DATA_FOLDER/common-voice/corpus.tsv are held out. It needs espeak-ng,
and the extra `benchmarks`. It writes these in DATA_FOLDER, each with its lexicon:

transcribed/CODE   corpora for the network
words-dev/CODE     trial lists for the text gate, of speakers whom the network does not hear
spanish, french, german, portuguese, mandarin   trial lists that nothing is fitted to
"""

import csv
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random

from pronouncing import MANDARIN, pronounce, words_in

from tpsv.corpus.tables import read_table, write_table
from tpsv.corpus.trials import Kind
from tpsv.errors import TpsvError
from tpsv.files import LEXICON
from tpsv.model.model import load_model
from tpsv.text.borrowing import Borrowing, NotIpaError
from tpsv.text.language import Language

HELD_OUT = {"es": "spanish", "fr": "french", "de": "german", "pt": "portuguese"}
FOR_THE_GATE = ("it", "nl", "pl", "et")
MANDARIN_SPEAKERS, MANDARIN_GATE_SPEAKERS = 40, 24
TAKES, TESTS, IMPOSTORS, STAND_INS = 6, 8, 25, 10
WRONG_PROMPTS = 2
"""Of each kind, for each recording."""


@dataclass(frozen=True)
class Clip:
    speaker: str
    path: Path
    text: str
    sex: str


Splits = dict[str, tuple[list[Clip], list[Clip]]]
"""For each enrolled name, its takes and its tests."""


def read_clips(folder: Path, code: str) -> Iterator[Clip]:
    with (folder / "validated.tsv").open(encoding="utf-8") as table:
        for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE):
            path, sex = folder / "clips" / row["path"], row["gender"][:1].strip("o")
            if path.exists() and (words := words_in(row["sentence"], code)):
                yield Clip(row["client_id"][:16], path, " ".join(words), sex)


def with_lexicon(out: Path, code: str, clips: Sequence[Clip]) -> list[Clip]:
    """Makes `out` a language's folder, and gives the clips whose words it can say."""
    out.mkdir(parents=True, exist_ok=True)
    if code == "en":
        return list(clips)
    phonemes = load_model().aligner.phonemes.symbols
    borrowing, lines = Borrowing(phonemes, {}), []
    for word, ipa in pronounce(sorted({w for clip in clips for w in clip.text.split()}), code):
        with suppress(NotIpaError):
            lines += [f"{word}\t{ipa}\n"] if borrowing.pronunciations(ipa) else []
    (out / "words.dict").write_text("".join(lines), encoding="utf-8")
    if (shipped := LEXICON / code.removesuffix("-TW") / "language.toml").exists():
        shutil.copy(shipped, out)
    else:
        (out / "language.toml").write_text("borrows = true\n")
    language, sayable = Language.load(out, phonemes), []
    for clip in clips:
        with suppress(TpsvError):
            language.check_words([clip.text])
            sayable.append(clip)
    return sayable


def by_speaker(clips: Sequence[Clip]) -> list[list[Clip]]:
    """Those with the most clips come first."""
    own = defaultdict(list)
    for clip in clips:
        own[clip.speaker].append(clip)
    return sorted(own.values(), key=len, reverse=True)


def own_enrolments(clips: Sequence[Clip], random: Random) -> Splits:
    mixed = (random.sample(own, len(own)) for own in by_speaker(clips))
    return {own[0].speaker: (own[:TAKES], own[TAKES:][:TESTS]) for own in mixed}


def stand_in_enrolments(clips: Sequence[Clip], random: Random) -> Splits:
    """Most have one clip. So each group of speakers is enrolled with other people's clips."""
    speakers, splits = by_speaker(clips), {}
    for number in range(STAND_INS):
        others = [own for n, own in enumerate(speakers) if n % STAND_INS != number]
        takes = [random.choice(own) for own in random.sample(others, TAKES)]
        splits[f"group{number}"] = takes, [c for own in speakers[number::STAND_INS] for c in own]
    return splits


def wrong_prompts(
    said: str, texts: Sequence[str], code: str, random: Random
) -> Iterator[tuple[str, Kind]]:
    """Other sentences of about its length, and itself with a long word changed."""
    alike = sorted(set(texts) - {said}, key=lambda text: (abs(len(text) - len(said)), text))
    yield from ((text, Kind.TARGET_WRONG) for text in random.sample(alike[:12], WRONG_PROMPTS))
    words, least = said.split(), 2 if code == MANDARIN else 4
    vocabulary = [word for text in texts for word in text.split() if len(word) >= least]
    places = [n for n, word in enumerate(words) if len(word) >= least]
    for n in random.choices(places, k=WRONG_PROMPTS) if places else ():
        rival = random.choice([word for word in vocabulary if word[0] != words[n][0]])
        yield " ".join([*words[:n], rival, *words[n + 1 :]]), Kind.TARGET_NEAR


def write_list(out: Path, code: str, clips: Sequence[Clip], has_impostors: bool = False) -> None:
    clips, random = with_lexicon(out, code, clips), Random(0)
    splits = (own_enrolments if code == MANDARIN else stand_in_enrolments)(clips, random)
    used = [clip for takes, tests in splits.values() for clip in (*takes, *tests)]
    texts, trials = [clip.text for clip in used], []
    for name, (_, tests) in splits.items():
        for test in tests:
            prompts = (
                (test.text, Kind.TARGET_CORRECT),
                *wrong_prompts(test.text, texts, code, random),
            )
            trials += [(name, test.path, *each) for each in prompts]
            if has_impostors:
                alike = [
                    n for n, (own, _) in splits.items() if own[0].sex == test.sex and n != name
                ]
                claimed = random.sample(alike, min(IMPOSTORS, len(alike)))
                trials += [(n, test.path, test.text, Kind.IMPOSTOR_CORRECT) for n in claimed]
    takes = [(name, take.path, take.text) for name, (own, _) in splits.items() for take in own]
    write_table(out / "enroll.tsv", ("speaker", "audio", "text"), takes)
    write_table(out / "trials.tsv", ("speaker", "audio", "prompt", "kind"), trials)
    write_corpus(out, list(dict.fromkeys(used)))


def write_corpus(out: Path, clips: Sequence[Clip]) -> None:
    rows = [(clip.speaker, clip.path, clip.text, clip.sex) for clip in clips]
    write_table(out / "corpus.tsv", ("speaker", "audio", "text", "sex"), rows)
    print(f"{out}: {len(clips)} clips of {len(by_speaker(clips))} speakers")


def main(data_folder: str, *sources: str) -> None:
    data, clips = Path(data_folder), defaultdict[str, list[Clip]](list)
    for code, folder in (source.split("=", 1) for source in sources):
        clips[code] += read_clips(Path(folder).absolute(), code)
    voices = read_table(data / "common-voice/corpus.tsv", ["audio"], [], print)
    trainable = {Path(row.cells["audio"]).name for row in voices}
    held = {c.speaker for own in clips.values() for c in own if c.path.name not in trainable}
    for code, name in HELD_OUT.items():
        write_list(data / name, code, clips.pop(code))
    speakers = by_speaker([clip for clip in clips[MANDARIN] if clip.speaker in held])
    chosen = [clip for own in speakers[:MANDARIN_SPEAKERS] for clip in own]
    write_list(data / "mandarin", MANDARIN, chosen, has_impostors=True)

    free = {code: [c for c in own if c.speaker not in held] for code, own in clips.items()}
    # Those with just enough clips cost the network the least.
    enough = [own for own in by_speaker(free[MANDARIN]) if len(own) >= TAKES + 4]
    lists = {code: free[code] for code in FOR_THE_GATE}
    lists[MANDARIN] = [clip for own in enough[-MANDARIN_GATE_SPEAKERS:] for clip in own]
    for code, own in lists.items():
        write_list(data / "words-dev" / code, code, own)
    apart = {clip.speaker for own in lists.values() for clip in own}
    for code, own in free.items():
        if rest := [clip for clip in own if clip.speaker not in apart]:
            out = data / "transcribed" / code
            write_corpus(out, with_lexicon(out, code, rest))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Eatock and Mason's own figures."""

from collections import defaultdict
from pathlib import Path

from tpsv.corpus.problems import at_line
from tpsv.corpus.tables import parse_number, read_table
from tpsv.errors import TpsvError
from tpsv.studies.ranking.trials import Estimate

GROUPS = {
    "nasals": Estimate(18.8, 926),
    "vowels": Estimate(21.1, 4713),
    "fricatives": Estimate(29.2, 2250),
    "affricates": Estimate(31.1, 257),
    "approximants": Estimate(33.3, 937),
    "stops": Estimate(38.1, 3038),
}
"""Table 1."""


def paper_phonemes(language_folder: Path) -> dict[str, Estimate]:
    """Table 2 in the lexicon's symbols. Rows that share one are averaged by their tests."""
    path = language_folder / "eatock-mason.tsv"
    rows = defaultdict(list)
    for line, cells in read_table(path, ("tests", "eer"), ("phoneme",)) if path.exists() else ():
        eer, tests = parse_number(cells["eer"]), parse_number(cells["tests"])
        if not (0 <= eer <= 100 and tests >= 1 and tests.is_integer()):
            what = "give the EER in per cent, and the number of tests."
            raise TpsvError("bad_table", str(at_line(path, line, what)))
        if cells["phoneme"]:
            rows[cells["phoneme"]].append(Estimate(eer, int(tests)))
    return {phoneme: _merged(estimates) for phoneme, estimates in rows.items()}


def _merged(estimates: list[Estimate]) -> Estimate:
    tokens = sum(each.tokens for each in estimates)
    return Estimate(sum(each.eer * each.tokens for each in estimates) / tokens, tokens)

"""Whether a training borrows English phonemes."""

from collections.abc import Iterator
from dataclasses import dataclass

from tpsv.errors import TpsvError
from tpsv.model.folder import LANGUAGE_FOLDER
from tpsv.model.model import DEFAULT_MODEL, load_model
from tpsv.training.borrowed.lexicon import IpaLexicon
from tpsv.training.request import Request

_NO_IPA_LETTER = "The lexicon has no letter that only the IPA has, such as ə or ʃ."


@dataclass(frozen=True)
class Plan:
    """lexicon: None unless a new language is made of it; why_not: what rules borrowing out"""

    borrows: bool
    lexicon: IpaLexicon | None = None
    why_not: str = ""

    def notes(self, request: Request) -> Iterator[str]:
        if self.why_not and not request.base:
            yield self.why_not
        if self.lexicon and not self.lexicon.has_ipa_letters:
            yield f"{_NO_IPA_LETTER} If it is in other symbols, the right words will not pass."
        if self.lexicon and not (request.corpora or request.prompts):
            yield (
                "Prompts take random words of the lexicon. Delete any that are rare or rude from "
                f"the list in {request.out / LANGUAGE_FOLDER}, or give your own with --prompts."
            )


def plan_for(request: Request) -> Plan:
    base = request.base
    if request.rules_out_borrowing:
        return Plan(False)
    if base and base.description.borrows:
        return Plan(True)
    if base and not (request.lexicons and base.arrays_folder == DEFAULT_MODEL):
        return Plan(False)
    lexicon = IpaLexicon.read(request.lexicons, load_model().aligner.phonemes.symbols)
    if lexicon.can_be_borrowed and (lexicon.has_ipa_letters or not request.corpora):
        return Plan(True, lexicon)
    if lexicon.can_be_borrowed:
        return Plan(False, why_not=_NO_IPA_LETTER)
    first = lexicon.faults[0]
    if not request.corpora:
        raise TpsvError(
            "bad_lexicon",
            f"{first} Such lines: {len(lexicon.faults):,}. Other symbols than IPA need a corpus.",
        )
    return Plan(False, why_not=f"The lexicon is not in the IPA ({first.where}).")

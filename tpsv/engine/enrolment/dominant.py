"""Chooses the voice to enrol among those that were heard, or says why none can be."""

from dataclasses import dataclass

import numpy as np

from tpsv.engine.enrolment.agents import Agents
from tpsv.engine.enrolment.diarisation import Diarisation
from tpsv.engine.enrolment.listening import Heard
from tpsv.errors import TpsvError
from tpsv.units import Ints, Mask, Seconds

# The share that a voice needs of its own and its nearest rival's speech: in a conversation, where
# agents may speak more, and if the two do not take turns.
_MAJORITY, _DESPITE_AGENTS, _APART = 0.55, 0.85, 2 / 3
# In a sample it must also be this many standard errors above a half.
_SAMPLING_ERRORS = 2
# An opening voice may be a greeting, however long, if another speaks this long after it.
_AFTER_GREETING: Seconds = 6.0
_ONE_SIDE = "Give this person's side of the call by itself, or more of their calls."


@dataclass(frozen=True)
class Caller:
    """Whose calls they are, in an import that has agents."""

    name: str
    agents: Agents


def sort_segments(heard: Heard, caller: Caller | None) -> tuple[Ints, dict[str, Ints]]:
    """The numbers of those to keep, and of the others under the reason for leaving them out."""
    found, people = heard.diarisation, []
    kinds = np.full(len(heard.places), "other_voice", object)
    for voice in found.voices:
        if found.is_announcement(voice):
            kinds[voice] = "announcement"
        elif caller and caller.agents.includes(caller.name, found.vector(voice)):
            kinds[voice] = "agent"
        else:
            people.append(voice)
    if people:
        majority = _DESPITE_AGENTS if caller and caller.agents.may_lead else _MAJORITY
        for rival in people[1:]:
            _check_lead(heard, people[0], rival, majority)
        kinds[people[0]] = "doubtful"
        kinds[found.surely(people[0])] = "kept"
    places = np.r_[heard.places, heard.repeated]
    kinds = np.r_[kinds, ["announcement"] * len(heard.repeated)]
    return places[kinds == "kept"], {kind: places[kinds == kind] for kind in {*kinds} - {"kept"}}


def _check_lead(heard: Heard, voice: Mask, rival: Mask, majority: float) -> None:
    found = heard.diarisation
    own, other = found.seconds(voice), found.seconds(rival)
    is_conversation = found.take_turns(voice, rival)
    needed = majority if is_conversation else max(majority, _APART)
    if is_conversation and _recordings(found, rival) > _recordings(found, voice):
        doubt = f"The first is in fewer of the recordings, and may be an agent. {_ONE_SIDE}"
    elif own / (own + other) < max(needed, 0.5 + _SAMPLING_ERRORS * heard.sampling_error):
        doubt = f"Either may be the one to enrol. {_ONE_SIDE}"
        if majority == _DESPITE_AGENTS:
            doubt = f"Neither is a known agent, and agents may speak more here. {_ONE_SIDE}"
    elif other / heard.share >= _AFTER_GREETING and found.only_opens(voice, rival):
        doubt = "The first only comes before the other, as an announcement does. Cut one off."
    else:
        return
    raise TpsvError(
        "mixed_speakers",
        f"One person speaks for {own / heard.share:.0f} s, and what sounds like another person for "
        f"{other / heard.share:.0f} s. {doubt}",
    )


def _recordings(found: Diarisation, voice: Mask) -> int:
    """How many it is heard in, for more than a stray segment or two."""
    return int(np.sum(np.bincount(found.recordings[voice]) > 2))

"""The same takes make the same voiceprint, byte for byte, however they arrive."""

from dataclasses import replace

import pytest

from tpsv.engine.enrolment.enrol import align_stored, align_takes, enrol
from tpsv.engine.enrolment.takes import from_store, load_takes, to_store
from tpsv.engine.enrolment.voiceprint import build_voiceprint
from tpsv.engine.loading import load_judge


@pytest.fixture(scope="module")
def takes(model, voices):
    return load_takes(model.language, *voices.takes("ljspeech", slice(5)))


@pytest.mark.slow
def test_takes_of_one_length_have_an_order_too(model, takes):
    length = min(len(take.samples) for take in takes)
    aligned = align_takes(model, [replace(t, samples=t.samples[:length]) for t in takes])
    assert build_voiceprint(model, aligned) == build_voiceprint(model, aligned[::-1])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["english", "english-neural"])
def test_enrolling_adding_and_rebuilding_agree(takes, name, request):
    if name == "english-neural":
        request.getfixturevalue("campplus")
    judge, stored = load_judge(name), [to_store(take) for take in takes]
    model, expected = judge.model, enrol(judge, "ada", takes).voiceprint.to_bytes()
    made = {
        "reversed": enrol(judge, "ada", takes[::-1]).voiceprint,
        "added": enrol(judge, "ada", takes[:1], from_store(model.language, stored[1:])).voiceprint,
        "rebuilt": build_voiceprint(model, align_stored(model, "ada", stored[2:] + stored[:2])),
    }
    assert [way for way, voiceprint in made.items() if voiceprint.to_bytes() != expected] == []


@pytest.mark.slow
def test_the_order_does_not_choose_between_two_copies(takes):
    given = [*takes, replace(takes[0], name="copy", samples=takes[0].samples[800:])]
    one, other = (enrol(load_judge(), "ada", each) for each in (given, given[::-1]))
    assert [each.take for each in other.report.left_out] == ["copy"]
    assert one.voiceprint == other.voiceprint

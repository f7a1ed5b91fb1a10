"""`tpsv enroll`, `speakers`, `show`, `forget` and `delete`."""

from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tpsv.cli import options
from tpsv.cli.importing import enroll_corpus
from tpsv.cli.recordings import BareEncoding, BareRate, audio_argument
from tpsv.cli.terminal import moment, padded, print_json, record_reading, say, tell
from tpsv.cli.verify import DRIFT_ADVICE, describe_flag, describe_scores, refuse_recording_as_name
from tpsv.corpus.folders import sidecar_text
from tpsv.engine.enrolment.takes import MAX_TAKE_SECONDS, no_transcript
from tpsv.engine.results import Enrolment, SpeakerReport
from tpsv.errors import TpsvError
from tpsv.store.consent import read_consent
from tpsv.store.store import Store
from tpsv.units import SAMPLE_RATE, Samples, Seconds
from tpsv.verifier import Verifier


def enroll(
    speaker: Annotated[str | None, Argument(help="The speaker's name.", show_default=False)] = None,
    audio: Annotated[
        list[str] | None,
        Argument(help="Recordings, or - for standard input. With none, the microphone."),
    ] = None,
    text: Annotated[
        list[str] | None,
        Option(help="What is said: once for all recordings, or once for each, in order."),
    ] = None,
    no_text: Annotated[
        bool, Option("--no-text", help="The words are not known, as in an old call.")
    ] = False,
    corpus: Annotated[
        Path | None,
        Option("--from", metavar="CORPUS", help="Enrol all its speakers who are not enrolled yet."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="With --from, a table of every speaker's outcome.")
    ] = None,
    add: Annotated[bool, Option("--add", help="Add to an enrolled speaker's takes.")] = False,
    confirmed: Annotated[
        bool,
        Option("--confirmed", help="With --add: you know who spoke, so learn a changed voice."),
    ] = False,
    replace: Annotated[bool, Option("--replace", help="Drop their takes, start again.")] = False,
    consent: Annotated[
        str | None, Option(metavar="REFERENCE", help="Your record that the person agreed.")
    ] = None,
    consent_time: Annotated[
        str | None,
        Option(metavar="TIME", help="When they did, as 2027-01-31T14:30; by default now."),
    ] = None,
    tier: options.Tier = None,
    encoding: BareEncoding = None,
    sample_rate: BareRate = None,
    as_json: options.Json = False,
    store: options.Store = None,
    model: options.Model = None,
    config: options.Config = None,
    lexicons: options.Lexicons = None,
    language: options.Language = None,
) -> None:
    """Learn a speaker's voice from about 30 s of speech.

    Without --text, each recording's words are read from a .txt, .lab or .TextGrid file of the
    same name. With --from, running it again carries on where it stopped, and it exits 1 if anyone
    was refused or any row skipped. It leaves out, and names, anyone who was deleted.

    Example: tpsv enroll ada one.wav two.wav three.wav
    """
    open_verifier = partial(
        Verifier, store, model=model, config=config, lexicons=lexicons or (), language=language
    )
    has_consent = consent is not None or consent_time is not None
    agreed = read_consent({"reference": consent, "time": consent_time} if has_consent else None)
    if corpus:
        if speaker or text or add or confirmed or replace or tier or encoding or sample_rate:
            raise TpsvError(
                "bad_request",
                "--from enrols the new speakers of a whole corpus. Give no name, recording, "
                "--text, --add, --confirmed, --replace, --tier, --encoding or --sample-rate.",
            )
        with open_verifier() as verifier:
            return enroll_corpus(
                verifier, corpus, out, no_text=no_text, consent=agreed, as_json=as_json
            )
    if speaker is None or out or ((no_text or confirmed) and not audio):
        raise TpsvError(
            "bad_request",
            "Give a speaker's name, or --from with a corpus. "
            "--out is for a corpus, and --no-text and --confirmed are for recordings.",
        )
    refuse_recording_as_name(speaker, "enroll")
    with open_verifier() as verifier:
        enroll = partial(
            verifier.enroll, speaker, add=add, replace=replace, language=language, consent=agreed
        )
        if audio:
            texts = text[0] if text and len(text) == 1 else text
            sources = [audio_argument(name, encoding, sample_rate) for name in audio]
            if not (texts or no_text) and sources != audio:  # Bytes have no file beside them.
                texts = [_text_beside(name) for name in audio]
            result = enroll(sources, texts, tier=tier, no_text=no_text, confirmed=confirmed)
        else:
            existing, spoken = verifier.enrolling.begin(
                speaker, add=add, replace=replace, language=language
            )
            takes = _record_takes(verifier, text, existing.takes if existing and add else 0, spoken)
            result = enroll(
                [samples for _, samples in takes],
                [sentence for sentence, _ in takes],
                sample_rate=SAMPLE_RATE,
            )
    return _report(result, as_json)


def speakers(as_json: options.Json = False, store: options.Store = None) -> None:
    """List the enrolled speakers.

    Example: tpsv speakers
    """
    with Store(store) as opened:
        opened.refuse_missing()
        everyone = opened.speakers()
    if as_json:
        print_json([*everyone])
    elif not everyone:
        tell("Nobody is enrolled. Start with `tpsv enroll NAME`.")
    else:
        for name, each in zip(padded([each.name for each in everyone]), everyone, strict=True):
            amount = f"{each.speech_seconds:5.1f} s in {_takes(each.takes)}"
            say(f"{name}  {amount}, updated {_day(each.updated)}")


def show(
    speaker: options.Speaker,
    as_json: options.Json = False,
    store: options.Store = None,
    model: options.Model = None,
    config: options.Config = None,
) -> None:
    """Show a speaker's enrolment, learned takes, lockout and last attempts.

    Example: tpsv show ada
    """
    with Verifier(store, model=model, config=config) as verifier:
        report = verifier.show(speaker)
    _report(report, as_json)
    if not as_json:
        _show_attempts(report)


def forget(
    speaker: options.Speaker,
    take: Annotated[
        str | None, Argument(help="Its id, from `tpsv show`.", show_default=False)
    ] = None,
    everything: Annotated[bool, Option("--all", help="All of their learned takes.")] = False,
    store: options.Store = None,
) -> None:
    """Erase what was learned from a confirmed answer.

    The enrolment's own takes stay.

    Example: tpsv forget ada --all
    """
    if (take is None) != everything:
        raise TpsvError("bad_request", "Give either a take's id from `tpsv show`, or --all.")
    with Store(store) as opened:
        say(f"Forgot {_takes(opened.learned.forget(speaker, take))}.")


def delete(
    speaker: options.Speaker,
    is_pseudonym: Annotated[
        bool, Option("--pseudonym", help="It is the pseudonym of one whose name is damaged.")
    ] = False,
    store: options.Store = None,
) -> None:
    """Erase a speaker's voiceprints and recordings for good.

    Reference recordings of the same name go too. No import brings the name back.

    Example: tpsv delete ada
    """
    with Store(store) as opened:
        if is_pseudonym:
            count = opened.delete_pseudonym(speaker.removeprefix("#"))
        else:
            count = opened.delete(speaker)
    say(f"Deleted {speaker}.")
    if count:
        say(f"Reference recordings erased with them: {count}.")


def _text_beside(name: str) -> str:
    if text := sidecar_text(name):
        return text
    raise no_transcript("standard input" if name == "-" else name)


def _record_takes(
    verifier: Verifier, own_texts: list[str] | None, read_before: int, language: str | None
) -> list[tuple[str, Samples]]:
    """Go through the sentences until there is enough speech, starting after those already read."""
    words = verifier.model.speaking(language).language
    standard = words.enrolment_sentences
    first = read_before % len(standard)
    sentences = own_texts or [*standard[first:], *standard[:first]]
    words.check_words(sentences)
    wanted = verifier.policy.advised_enrolment_seconds
    takes: list[tuple[str, Samples]] = []
    seconds: Seconds = 0
    for sentence in sentences:
        try:
            samples = record_reading(sentence, MAX_TAKE_SECONDS - 1)
            seconds += verifier.try_take(
                samples, sentence, sample_rate=SAMPLE_RATE, language=words.code
            )
        except TpsvError as error:
            if error.code not in ("no_microphone", "no_terminal"):
                tell(f"Left out: {error.message}")
                continue
            if not takes:
                raise
            tell(f"Stopped, keeping the takes so far: {error.message}")
            break
        takes.append((sentence, samples))
        tell(f"{seconds:.0f} of {wanted:.0f} s")
        if seconds >= wanted:
            break
    return takes


def _report(result: Enrolment, as_json: bool) -> None:
    if as_json:
        print_json(result)
        return
    say(f"{result.speaker}: {result.speech_seconds:.1f} s of speech in {_takes(result.takes)}.")
    missing = f" (not heard: {' '.join(result.missing_phonemes)})" * bool(result.missing_phonemes)
    say(f"Phoneme coverage: {result.phoneme_coverage * 100:.0f} %{missing}.")
    for take in result.learned:
        about = f"{take.speech_seconds:.1f} s, {take.channel}, score {take.speaker_score:.1f}"
        say(f"Learned {take.id} at {moment(take.time)}: {about}  {take.reference or ''}".rstrip())
    for each in result.left_out:
        say(f"Left out {each.take}: {each.why}")
    if result.advice:
        say(f"{result.advice.removesuffix('.')} with --add.")
    for flag in result.flags:
        say(f"Flagged: {describe_flag(flag)}")


def _show_attempts(report: SpeakerReport) -> None:
    if report.language:
        say(f"Language: {report.language}.")
    for consent in report.consents:
        say(f"Consent of {moment(consent.time)}: {consent.reference}")
    if report.drift:
        say(f"Their scores have lately fallen by {report.drift:.1f}. {DRIFT_ADVICE}")
    say(f"Failures in a row: {report.failures}.")
    if report.locked_until:
        say(f"Locked out until {moment(report.locked_until)}, or until `tpsv unlock`.")
    say("Last attempts:" if report.attempts else "No challenge has been answered.")
    for each in report.attempts:
        why = "  ".join(filter(None, (each.reason, each.reference, describe_scores(each.scores))))
        say(f"  {moment(each.time)}  {each.decision:<6}  {why}")


def _takes(count: int) -> str:
    return "1 take" if count == 1 else f"{count} takes"


def _day(time: Seconds) -> str:
    return datetime.fromtimestamp(time).date().isoformat()

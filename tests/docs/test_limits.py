"""Holds the table in docs/limits.md to the source."""

import re
from importlib import import_module

import pytest

from tests.docs.manual import ROOT, text_of
from tpsv.decision.policy import read_policy

# For each row, where the figures of its limit come from, in order. A row that names a key of the
# policy needs no entry.
SOURCES = {
    "a file": "audio.decode.MAX_AUDIO_BYTES",
    "sample rate": "audio.decode.MIN_SAMPLE_RATE audio.decode.MAX_SAMPLE_RATE",
    "channels": "audio.decode.MAX_CHANNELS",
    "an answer, or a recording to identify": "engine.judge.MAX_ATTEMPT_SECONDS",
    "a text": "text.transcriber.MAX_TEXT_CHARACTERS text.transcriber.MAX_TEXT_WORDS",
    "digits that are said as one group": "text.groups.MAX_GROUP_DIGITS "
    "text.groups.MAX_GROUPED_TOKENS",
    "other spellings of an unknown word": "text.spelling.MAX_RESPELLINGS",
    "share of unknown words in a corpus's transcript": "text.transcriber.MAX_UNKNOWN_SHARE",
    "readings of one number": "text.numbers.MAX_READINGS",
    "a written number": "text.numbers.MAX_NUMBER_CHARACTERS",
    "a word in a script without spaces": "text.transcriber.MAX_UNSPACED_WORD_CHARACTERS",
    "a dictionary": "text.dictionary.MAX_DICTIONARY_BYTES",
    "phonemes": "text.dictionary.MAX_WORD_PHONEMES text.dictionary.MAX_PHONEMES",
    "borrowed variants of one pronunciation": "text.borrowing.MAX_VARIANTS",
    "a dictionary in IPA that is checked at once": "text.lexicon.MAX_PARSED_IPA_BYTES",
    "a grammar's patterns": "text.grammar.MAX_PATTERNS text.grammar.MAX_PATTERN_WORDS",
    "a policy, recipe, grammar, word list or `enrolment.txt`": "files.MAX_CONFIG_BYTES",
    "a table": "files.MAX_TEXT_BYTES",
    "a line of a table or list": "files.MAX_LINE_CHARACTERS",
    "rows above a table's header": "corpus.tables.MAX_ROWS_ABOVE_HEADER",
    "a sidecar transcript": "corpus.folders.MAX_TRANSCRIPT_BYTES",
    "a TextGrid": "corpus.textgrids.MAX_TEXTGRID_BYTES",
    "an utterance": "corpus.records.MAX_UTTERANCE_SECONDS",
    "a segment's or TextGrid's times": "corpus.records.MAX_RECORDING_SECONDS",
    "problems listed in one error": "corpus.problems.MAX_PROBLEMS_SHOWN",
    "a speaker's learned takes": "store.learning.MAX_LEARNED_TAKES",
    "answers that a login with `learn` keeps": "store.tables.kept_answers.MAX_KEPT_ANSWERS",
    "a consent's reference": "store.consent.MAX_CONSENT_CHARACTERS",
    "answers in the audit trail that `tpsv check` counts": "operations.logins.MAX_ANSWERS",
    "a take": "engine.enrolment.takes.MAX_TAKE_SECONDS",
    "a speaker's takes": "engine.enrolment.takes.MAX_TAKES "
    "engine.enrolment.takes.MAX_ENROLMENT_SECONDS",
    "phonemes in a take's TextGrid": "engine.enrolment.takes._MAX_SEGMENTS",
    "other speech in an answer, faint talk apart": "decision.rule._SURROUNDING_SECONDS "
    "decision.rule._EXTRA_SECONDS decision.rule._EXTRA_SHARE",
    "restarts and other speech inside the prompt": "decision.rule._MOST_INTERRUPTIONS",
    "words in a prompt that is searched for among mishaps": "engine.answer.MAX_SEARCHED_WORDS",
    "channels of an answer that are searched for the prompt": "audio.decode.MAX_VOICE_CHANNELS",
    "digits in a prompt": "text.language.MAX_DIGITS login.answers.MIN_CHALLENGE_DIGITS",
    "a prompt's entropy, less what `prompt_draws` costs": "engine.effectiveness.MIN_PROMPT_BITS",
    "words of accepted answers that are remembered": "scoring.freshness.memory."
    "MAX_REMEMBERED_SECONDS",
    "a speaker's name": "store.names.MAX_NAME_CHARACTERS",
    "added reference recordings": "store.records.MAX_REFERENCE_RECORDINGS",
    "references": "cohort.references.MAX_REFERENCES cohort.references.MAX_REFERENCES",
    "one added person's speech": "engine.untranscribed.MIN_VOICE_SECONDS "
    "engine.untranscribed.MAX_VOICE_SECONDS",
    "systems in a comparison": "evaluation.systems.MAX_SYSTEMS",
    "watched voices": "store.records.MAX_WATCHED_VOICES",
    "a speaker's speech that is imported": "operations.importing.MAX_IMPORTED_SECONDS",
    "one person's recordings with no text": "engine.enrolment.recordings.MAX_CALL_MINUTES",
    "their speech whose voices are compared": "engine.enrolment.calls.FIRST_SAMPLE_SECONDS "
    "engine.enrolment.calls.MAX_SAMPLE_SECONDS",
    "their speech that is enrolled": "engine.enrolment.takes.MAX_TAKE_SECONDS",
    "people whose calls an import searches for agents": "operations.importing.MAX_SURVEYED",
    "how far one instance's clock may be ahead": "store.clock.MAX_CLOCK_SKEW",
    "uploads in memory, on one instance": "service.request_limits.MAX_HELD_BYTES "
    "service.request_limits.SMALL_UPLOAD_BYTES",
    "connections to one instance": "service.connections.MAX_CONNECTIONS",
    "time to send a request's headers": "service.connections.HEADER_DEADLINE",
    "a page of a list": "service.support_api.MAX_PAGE",
    "a challenge's `reference`": "service.support_api.MAX_REFERENCE_CHARACTERS",
    "the ONNX file of an embedding or a countermeasure": "model.embedding_file.MAX_ONNX_BYTES",
    "a key file": "store.encryption.key_file.MAX_KEY_FILE_BYTES",
    "waiting for a locked database": "store.database.backend.LOCK_TIMEOUT",
    "idle counts of a name that nobody has": "store.retention.UNENROLLED_LOCKOUT_LIFETIME",
    "`tpsv audit --last`": "cli.upkeep.MAX_EVENTS",
    "a request's body": "service.request_limits.MAX_UPLOAD_BYTES "
    "service.request_limits.MAX_JSON_BYTES",
    "time to send a body": "service.request_limits.BODY_DEADLINE",
    "a take's `text`": "service.backend_api.MAX_TEXT_CHARACTERS",
    "takes sent in one enrolment": "operations.stepwise.MAX_TRIES",
    "an enrolment and its token": "store.drafts.ENROLMENT_LIFETIME",
    "reading a result after its token expires": "store.tables.tickets.READABLE_AFTER_EXPIRY",
    "at once, on one instance": "service.request_limits.MAX_REQUESTS "
    "service.workers.QUEUE_PER_WORKER",
    "a call's wait": "service.workers.STORE_DEADLINE service.workers.SCORING_DEADLINE",
    "`--workers`": "cli.serve.MAX_WORKERS",
    "a challenge's token": "store.tables.tickets.LOGIN_LIFETIME",
    "time left on a prompt that the recorder shows": "store.attempts.TIME_TO_READ",
    "a recording in the browser": "endpointer.js.MAX_SECONDS endpointer.js.MAX_SILENT_SECONDS",
    "the recorder's wait for a reply": "api.js.MAX_READ_SECONDS api.js.MAX_SEND_SECONDS",
    "digits in a take": "operations.stepwise.MIN_TAKE_DIGITS",
    "silence before the speaker begins": "login.listener.MAX_SILENCE_SECONDS",
    "a pause before the prompt is finished": "login.listener.DEFAULT_PAUSE_SECONDS "
    "service.backend_api.MAX_PAUSE_SECONDS",
    "a pause after other words": "login.listener.MAX_PAUSE_AFTER_OTHER_WORDS",
    "frames ahead of the token and the encoding": "service.streams.connection.MAX_EARLY_BYTES "
    "service.streams.connection.SETUP_DEADLINE",
    "a stream": "login.listener.MAX_STREAM_SECONDS login.listener.MAX_KEPT_SECONDS "
    "service.streams.route.STREAM_DEADLINE",
    "time with no frame": "service.streams.route.STALL_DEADLINE",
    "speech that is lost": "login.listener.MAX_LOST_SHARE login.listener.MAX_DROPOUT_SECONDS",
    "a stream's messages": "service.streams.connection.MAX_MESSAGES "
    "service.streams.connection.MAX_MESSAGE_BYTES",
    "connections at once, on one instance": "service.streams.route.MAX_STREAMS "
    "service.streams.route.MAX_HEARD_STREAMS",
    "speakers": "training.data.holdout.MIN_TRAINING_SPEAKERS training.data.holdout._LEAST_SPEECH",
    "transcribed speech left to train on": "training.data.material._LEAST_TRANSCRIBED_MINUTES",
    "prompts that `--prompts` gives": "training.data.language.MIN_PROMPTS",
    "share of a lexicon's lines that are not IPA": "training.borrowed.lexicon.MOST_FAULTY_SHARE",
    "a lexicon's phonemes": "training.data.language.MAX_MODEL_PHONEMES",
    "a recording to train on": "training.data.survey.MAX_TRAINING_SECONDS",
    "its signal to noise": "training.data.survey._LEAST_SNR",
    "speakers held apart": "training.data.holdout.MOST_HELD_APART",
    "speakers held apart, for a new back end": "calibration.voice.SAFE_SPEAKERS",
    "the network's speech, with its copies": "training.acoustic.network.MAX_NETWORK_HOURS",
    "one speaker's speech for a new embedding": "training.tdnn.speech._SECONDS_A_SPEAKER",
    "stretches of speech for new supervectors": "training.speaker.stretches.MAX_STRETCHES",
    "aligning at once": "studies.segments.MAX_ALIGNED_SECONDS",
    "speakers in a ranking": "studies.ranking.study.MAX_SPEAKERS",
    "a speaker's speech in a ranking": "studies.ranking.tokens.MAX_SECONDS",
    "a speaker's tokens of a phoneme": "studies.ranking.trials.MIN_TRAINING_TOKENS "
    "studies.ranking.tokens.MAX_TOKENS studies.ranking.tokens.MAX_TOKENS",
    "a speaker's tests of one duration": "studies.second_order.duration.TESTS_A_SPEAKER",
    "a speaker's test speech in the content study": "studies.second_order.content."
    "TEST_SPEECH_SECONDS",
    "syllables for listeners": "studies.listening.stimuli.SYLLABLES",
    "second answers paired with one trial": "evaluation.logins.MAX_PARTNERS",
    "a list for `tpsv calibrate`": "calibration.policy.MIN_SPEAKERS "
    "calibration.thresholds.MIN_FALSE_ACCEPTS",
    "waiting for a scheduler": "cluster.CONNECT_SECONDS",
    "pieces of work ahead of the command": "parallel.PREFETCH_PER_WORKER",
}
UNITS = {"kB": 2**10, "MB": 2**20, "kHz": 1000, "minute": 60, "hour": 3600, "day": 86_400}
PACKAGE = ROOT / "tpsv"
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): text_of(path)
    for path in PACKAGE.rglob("*.py")
}
ROWS = [
    [cell.strip() for cell in line.split("|")[2:-1]]
    for line in text_of(ROOT / "docs" / "limits.md").splitlines()
    if line.startswith("|")
][2:]


def figures(cell):
    found = re.findall(rf"(\d[\d,]*(?:\.\d+)?)(?: ({'|'.join(UNITS)}))?", cell)
    return [float(number.replace(",", "")) * UNITS.get(unit, 1) for number, unit in found]


def value(source):
    module, name = source.rsplit(".", 1)
    if module.endswith(".js"):
        script = text_of(PACKAGE / "service" / "static" / "recorder" / module)
        return float(re.search(rf"const {name} = (\d+)", script)[1])
    unit = {"MINUTES": 60, "HOURS": 3600}.get(name.split("_")[-1], 1)
    return getattr(import_module(f"tpsv.{module}"), name) * unit


@pytest.mark.parametrize(("what", "limit"), [row[:2] for row in ROWS])
def test_a_row_gives_the_figures_of_the_source(what, limit):
    if what in SOURCES:
        assert figures(limit) == [value(source) for source in SOURCES[what].split()]
    else:
        assert figures(limit) == [getattr(read_policy(), what.split("`")[1])]


def test_every_public_maximum_has_a_row():
    stated = {source for what, *_ in ROWS for source in SOURCES.get(what, "").split()}
    defined = {
        f"{module}.{name}"
        for module, code in MODULES.items()
        for name in re.findall(r"^(?:MAX|MOST)_\w+", code, re.MULTILINE)
    }
    assert defined - stated == set()
    assert set(SOURCES) <= {what for what, *_ in ROWS}


def test_every_error_code_is_in_the_source():
    code = "\n".join(MODULES.values()).lower()
    named = {name for *_, beyond in ROWS for name in re.findall(r"`([a-z]+_\w+)`", beyond)}
    assert {name for name in named if not re.search(rf"\b{name}\b", code)} == set()

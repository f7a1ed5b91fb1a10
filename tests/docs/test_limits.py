"""Holds the lists in docs/limits.md to the source."""

import re
from importlib import import_module

import pytest

from tests.docs.manual import ROOT, text_of

# For each row, where the figures of its limit come from, in order.
SOURCES = {
    "an audio file, unless a corpus reads it in segments": "audio.decode.MAX_AUDIO_BYTES",
    "sample rate": "audio.decode.MIN_SAMPLE_RATE audio.decode.MAX_SAMPLE_RATE",
    "channels": "audio.decode.MAX_CHANNELS",
    "channels searched for the prompt": "audio.decode.MAX_VOICE_CHANNELS",
    "an answer, or a recording to identify": "engine.judge.MAX_ATTEMPT_SECONDS",
    "digits in a prompt": "text.language.MAX_DIGITS login.answers.MIN_CHALLENGE_DIGITS "
    "operations.stepwise.MIN_TAKE_DIGITS",
    "digits said as one group": "text.groups.MAX_GROUP_DIGITS text.groups.MAX_GROUPED_TOKENS",
    "a prompt that is searched for among mishaps": "engine.answer.MAX_SEARCHED_WORDS",
    "other speech": "decision.rule.SURROUNDING_SECONDS decision.rule._EXTRA_SECONDS "
    "decision.rule._EXTRA_SHARE",
    "restarts and other sounds inside the prompt": "decision.rule.MOST_INTERRUPTIONS",
    "accepted words that are remembered": "scoring.freshness.memory.MAX_REMEMBERED_SECONDS",
    "a take": "engine.enrolment.takes.MAX_TAKE_SECONDS",
    "a speaker's takes": "engine.enrolment.takes.MAX_TAKES "
    "engine.enrolment.takes.MAX_ENROLMENT_SECONDS",
    "phonemes in a take's TextGrid": "engine.enrolment.takes._MAX_SEGMENTS",
    "a speaker's name": "store.names.MAX_NAME_CHARACTERS",
    "a consent's reference": "store.consent.MAX_CONSENT_CHARACTERS",
    "learned takes": "store.learning.MAX_LEARNED_TAKES",
    "answers that a login with `learn` keeps": "store.tables.kept_answers.MAX_KEPT_ANSWERS",
    "a speaker's imported speech": "operations.importing.MAX_IMPORTED_SECONDS",
    "one person's recordings with no text": "engine.enrolment.recordings.MAX_CALL_MINUTES",
    "their speech that is compared": "engine.enrolment.calls.FIRST_SAMPLE_SECONDS "
    "engine.enrolment.calls.MAX_SAMPLE_SECONDS",
    "their speech that is enrolled": "engine.enrolment.takes.MAX_TAKE_SECONDS",
    "people whose calls are searched for agents": "operations.importing.MAX_SURVEYED",
    "references that a score uses": "cohort.references.MAX_REFERENCES "
    "cohort.references.MAX_REFERENCES",
    "a reference's or watched voice's speech": "engine.untranscribed.MIN_VOICE_SECONDS "
    "engine.untranscribed.MAX_VOICE_SECONDS",
    "reference recordings": "store.records.MAX_REFERENCE_RECORDINGS",
    "watched voices": "store.records.MAX_WATCHED_VOICES",
    "waiting for a locked database": "store.database.backend.LOCK_TIMEOUT",
    "an instance's clock": "store.clock.MAX_CLOCK_SKEW",
    "idle counts of a name that nobody has": "store.retention.UNENROLLED_LOCKOUT_LIFETIME",
    "answers that `tpsv check` counts": "operations.logins.MAX_ANSWERS",
    "`tpsv audit --last`": "cli.upkeep.MAX_EVENTS",
    "a key file": "store.encryption.key_file.MAX_KEY_FILE_BYTES",
    "a request's body": "service.request_limits.MAX_UPLOAD_BYTES "
    "service.request_limits.MAX_JSON_BYTES",
    "streams analysed in their closing pause": "login.challenges.MAX_PREPARED",
    "sending the headers": "service.connections.HEADER_DEADLINE",
    "sending the body": "service.request_limits.BODY_DEADLINE",
    "a take's `text`": "service.backend_api.MAX_TEXT_CHARACTERS",
    "a challenge's `reference`": "service.support_api.MAX_REFERENCE_CHARACTERS",
    "a page of a list": "service.support_api.MAX_PAGE",
    "takes sent in one enrolment": "operations.stepwise.MAX_TRIES",
    "an enrolment and its token": "store.drafts.ENROLMENT_LIFETIME",
    "a challenge's token": "store.tables.tickets.LOGIN_LIFETIME",
    "reading a result": "store.tables.tickets.READABLE_AFTER_EXPIRY",
    "a call's wait": "service.workers.STORE_DEADLINE service.workers.SCORING_DEADLINE",
    "a recording in the browser": "endpointer.js.MAX_SECONDS endpointer.js.MAX_SILENT_SECONDS",
    "time left on a prompt that the recorder shows": "store.issuing.TIME_TO_READ",
    "the recorder's wait for a reply": "api.js.MAX_READ_SECONDS api.js.MAX_SEND_SECONDS",
    "requests": "service.request_limits.MAX_REQUESTS service.workers.QUEUE_PER_WORKER",
    "uploads": "service.request_limits.MAX_HELD_BYTES service.request_limits.SMALL_UPLOAD_BYTES",
    "connections": "service.connections.MAX_CONNECTIONS",
    "streams": "service.streams.route.MAX_STREAMS service.streams.route.MAX_HEARD_STREAMS",
    "`--workers`": "cli.serve.MAX_WORKERS",
    "silence at the start": "login.listener.MAX_SILENCE_SECONDS",
    "a pause in the prompt": "login.listener.DEFAULT_PAUSE_SECONDS "
    "service.backend_api.MAX_PAUSE_SECONDS",
    "a pause after other words": "login.listener.MAX_PAUSE_AFTER_OTHER_WORDS",
    "a stream": "login.listener.MAX_STREAM_SECONDS login.listener.MAX_KEPT_SECONDS "
    "service.streams.route.STREAM_DEADLINE",
    "time with no frame": "service.streams.route.STALL_DEADLINE",
    "frames before the token and the encoding": "service.streams.connection.MAX_EARLY_BYTES "
    "service.streams.connection.SETUP_DEADLINE",
    "lost speech": "login.listener.MAX_LOST_SHARE login.listener.MAX_DROPOUT_SECONDS",
    "messages": "service.streams.connection.MAX_MESSAGES "
    "service.streams.connection.MAX_MESSAGE_BYTES",
    "a text, with every reading of its numbers": "text.transcriber.MAX_TEXT_CHARACTERS "
    "text.transcriber.MAX_TEXT_WORDS",
    "unknown words in a corpus's transcript": "text.transcriber.MAX_UNKNOWN_SHARE",
    "a dictionary": "text.dictionary.MAX_DICTIONARY_BYTES",
    "phonemes": "text.dictionary.MAX_WORD_PHONEMES text.dictionary.MAX_PHONEMES",
    "a grammar": "text.grammar.MAX_PATTERNS text.grammar.MAX_PATTERN_WORDS",
    "a policy, recipe, grammar or word list": "files.MAX_CONFIG_BYTES",
    "an ONNX file": "model.embedding_file.MAX_ONNX_BYTES",
    "a table": "files.MAX_TEXT_BYTES",
    "a table's line": "files.MAX_LINE_CHARACTERS",
    "rows above a header": "corpus.tables.MAX_ROWS_ABOVE_HEADER",
    "a transcript's file": "corpus.folders.MAX_TRANSCRIPT_BYTES",
    "a TextGrid": "corpus.textgrids.MAX_TEXTGRID_BYTES",
    "an utterance": "corpus.records.MAX_UTTERANCE_SECONDS",
    "a segment's times": "corpus.records.MAX_RECORDING_SECONDS",
    "readings of one number": "text.numbers.MAX_READINGS",
    "a number that is read whole": "text.numbers.MAX_NUMBER_CHARACTERS",
    "other spellings of an unknown word": "text.spelling.MAX_RESPELLINGS",
    "a word in a script without spaces": "text.transcriber.MAX_UNSPACED_WORD_CHARACTERS",
    "borrowed variants of a pronunciation": "text.borrowing.MAX_VARIANTS",
    "a dictionary in IPA": "text.lexicon.MAX_PARSED_IPA_BYTES",
    "problems listed in one error": "corpus.problems.MAX_PROBLEMS_SHOWN",
    "speakers to train on": "training.data.holdout.MIN_TRAINING_SPEAKERS "
    "training.data.holdout._LEAST_SPEECH",
    "transcribed speech, from scratch": "training.data.material._LEAST_TRANSCRIBED_MINUTES",
    "speakers held apart for a new back end": "calibration.voice.SAFE_SPEAKERS",
    "different prompts that `--prompts` gives": "training.data.language.MIN_PROMPTS",
    "a prompt's entropy, less what `prompt_draws` costs": "engine.effectiveness.MIN_PROMPT_BITS",
    "a borrowing lexicon's lines that are not IPA": "training.borrowed.lexicon.MOST_FAULTY_SHARE",
    "a model's phonemes": "training.data.language.MAX_MODEL_PHONEMES",
    "aligning at once": "studies.segments.MAX_ALIGNED_SECONDS",
    "systems in a comparison": "evaluation.systems.MAX_SYSTEMS",
    "a list for `tpsv calibrate`": "calibration.policy.MIN_SPEAKERS "
    "calibration.thresholds.MIN_FALSE_ACCEPTS",
    "waiting for a scheduler": "cluster.CONNECT_SECONDS",
    "a transcribed recording to train on, unless a TextGrid cuts it": "training."
    "data.survey.MAX_TRAINING_SECONDS",
    "a training recording's signal to noise": "training.data.survey._LEAST_SNR",
    "speakers held apart": "training.data.holdout.MOST_HELD_APART",
    "the phoneme network's speech, with copies": "training.acoustic.network.MAX_NETWORK_HOURS",
    "a speaker's speech for an embedding": "training.tdnn.speech._SECONDS_A_SPEAKER",
    "stretches of speech for supervectors": "training.speaker.stretches.MAX_STRETCHES",
    "speakers in a ranking": "studies.ranking.study.MAX_SPEAKERS",
    "a speaker's speech in a ranking": "studies.ranking.tokens.MAX_SECONDS",
    "a speaker's tokens of a phoneme": "studies.ranking.trials.MIN_TRAINING_TOKENS "
    "studies.ranking.tokens.MAX_TOKENS studies.ranking.tokens.MAX_TOKENS",
    "a speaker's tests of one duration": "studies.second_order.duration.TESTS_A_SPEAKER",
    "a speaker's test speech in the content study": "studies."
    "second_order.content.TEST_SPEECH_SECONDS",
    "syllables for listeners": "studies.listening.stimuli.SYLLABLES",
    "second answers paired with one trial": "evaluation.logins.MAX_PARTNERS",
    "pieces of a long job that are handed out ahead": "parallel.PREFETCH_PER_WORKER",
}
UNITS = {"kB": 2**10, "MB": 2**20, "kHz": 1000, "minute": 60, "hour": 3600, "day": 86_400}
PACKAGE = ROOT / "tpsv"
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): text_of(path)
    for path in PACKAGE.rglob("*.py")
}
PAGE = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", text_of(ROOT / "docs" / "limits.md"))
ROWS = re.findall(r"^- (.+?): (.+)", PAGE, re.MULTILINE)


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


@pytest.mark.parametrize(("what", "limit"), ROWS)
def test_a_row_gives_the_figures_of_the_source(what, limit):
    assert figures(limit) == [value(source) for source in SOURCES[what].split()]


def test_every_public_maximum_has_a_row():
    stated = {source for what, _ in ROWS for source in SOURCES[what].split()}
    defined = {
        f"{module}.{name}"
        for module, code in MODULES.items()
        for name in re.findall(r"^(?:MAX|MOST)_\w+", code, re.MULTILINE)
    }
    assert defined - stated == set()
    assert set(SOURCES) <= {what for what, _ in ROWS}


def test_every_error_code_is_in_the_source():
    code = "\n".join(MODULES.values()).lower()
    named = set(re.findall(r"`([a-z]+_\w+)`", PAGE))
    assert {name for name in named if not re.search(rf"\b{name}\b", code)} == set()

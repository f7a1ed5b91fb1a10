"""Turns errors into JSON with a stable code, and hides from browsers what they must not learn."""

import logging
from dataclasses import asdict, dataclass
from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from tpsv.errors import TpsvError
from tpsv.operations.stepwise import Failure
from tpsv.store.tables.lockouts import MustWaitError
from tpsv.text.transcriber import LEXICON_ADVICE

_log = logging.getLogger("tpsv.service")

_CODES = {
    401: "bad_api_key bad_token bad_link",
    403: "wrong_scope",
    404: "unknown_speaker unknown_id",
    409: "speaker_exists speaker_changed challenge_closed enrolment_closed out_of_turn "
    "too_many_takes start_again already_watched too_many_recordings nothing_to_confirm",
    413: "too_large too_long",
    429: "locked_out too_many_challenges",
    500: "corrupt_store model_mismatch bad_model newer_model bad_config bad_lexicon "
    "bad_grammar unreadable_file",
    503: "overloaded worker_failed scoring_timeout store_unavailable no_store not_a_store "
    "newer_store wrong_key missing_key settings_changed other_settings",
}
_STATUS = {code: status for status, codes in _CODES.items() for code in codes.split()}
_HTTP_CODES = {404: "not_found", 405: "wrong_method", 408: "too_slow", 413: "too_large"}
_REFUSED = 422
_RETRY_SECONDS = 1

# What a backend can do about these, in the API's own terms.
_FOR_BACKENDS = {
    "speaker_exists": "The speaker is already enrolled. Send `add` or `replace` as true.",
    "unknown_speaker": "No speaker has this name. Enrol them first.",
    "different_speaker": "The new takes are not in the enrolled voice. "
    "To change the voice, start an enrolment with `replace`.",
}
_RAW_BODY = "Send the file's bytes as the whole body: with curl, --data-binary @FILE, not -d or -F."
_UNKNOWN_WORDS = "Mend the spelling, or have the words added to the service's lexicon."
_NOT_JSON = "Send the body as JSON, with the header Content-Type: application/json."
_NOT_FOUND = "Nothing is at this path. The API is under /v1, and /openapi.json lists its routes."
# Any other error could reveal something about the speaker, so it becomes `start_again`.
_FOR_BROWSERS = {
    "bad_token": "This has timed out. Start again.",
    "challenge_closed": "This has been answered, or has timed out. Start again.",
    "enrolment_closed": "This enrolment has ended. Start again.",
    "out_of_turn": "Another recording is still being checked. Try again.",
    "too_many_takes": "That was too many recordings. Finish now, or start again.",
    "too_little_speech": "A little more speech is needed. Read another sentence.",
    "too_large": "The recording is too long. Try again.",
    "too_long": "The recording is too long. Try again.",
    "no_audio": "Nothing was recorded. Check the microphone, and try again.",
    "bad_audio": "The recording is damaged. Try again.",
    "bad_sample_rate": "This microphone's sample rate cannot be used. Try another.",
    "bad_request": "The recording was not sent as it should be.",
}


@dataclass(frozen=True)
class ErrorBody:
    error: Failure


def overloaded() -> TpsvError:
    return TpsvError("overloaded", "The service is busy. Send this again in a moment.")


def is_temporary(error: TpsvError) -> bool:
    return _STATUS.get(error.code) == HTTPStatus.SERVICE_UNAVAILABLE


def for_browser(error: TpsvError) -> TpsvError:
    if is_temporary(error) or error.code == "wrong_encoding":
        return error
    if error.code in _FOR_BROWSERS:
        return TpsvError(error.code, _FOR_BROWSERS[error.code])
    if _STATUS.get(error.code) == HTTPStatus.INTERNAL_SERVER_ERROR:
        _log.error("%s: %s", error.code, error.message)
    return TpsvError("start_again", "That could not be completed. Start again.")


def error_response(error: Exception) -> JSONResponse:
    if isinstance(error, TpsvError):
        return _explained(error)
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        if isinstance(fault.get("input"), bytes):  # FastAPI left the body unparsed.
            return _response(_REFUSED, "bad_request", _NOT_JSON)
        place = ".".join(map(str, fault["loc"]))
        return _response(_REFUSED, "bad_request", f"Correct the request's {place}: {fault['msg']}.")
    if isinstance(error, HTTPException):
        if error.status_code == HTTPStatus.SERVICE_UNAVAILABLE:
            return _explained(overloaded())
        code = _HTTP_CODES.get(error.status_code, "bad_request")
        message = _NOT_FOUND if code == "not_found" else error.detail
        return _response(error.status_code, code, message, dict(error.headers or {}))
    return _response(500, "internal_error", "The service failed. Its log says why.")


def _explained(error: TpsvError) -> JSONResponse:
    status = _STATUS.get(error.code, _REFUSED)
    message = _FOR_BACKENDS.get(error.code, error.message)
    message = message.replace(LEXICON_ADVICE, _UNKNOWN_WORDS)
    if error.code == "no_audio" and message != _FOR_BROWSERS["no_audio"]:
        message += f" {_RAW_BODY}"
    headers = {}
    if isinstance(error, MustWaitError):
        headers["Retry-After"] = str(error.seconds)
    elif status == HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    elif status == HTTPStatus.SERVICE_UNAVAILABLE:
        headers["Retry-After"] = str(_RETRY_SECONDS)
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR and error.code != "overloaded":
        # The cause names paths and hosts, and the caller may not have been identified yet.
        _log.error("%s: %s", error.code, error.message)
        message = "The service cannot do this just now. Try again shortly."
    return _response(status, error.code, message, headers)


def _response(
    status: int, code: str, message: str, headers: dict[str, str] | None = None
) -> JSONResponse:
    printable = message.encode(errors="replace").decode()
    return JSONResponse(asdict(ErrorBody(Failure(code, printable))), status, headers)

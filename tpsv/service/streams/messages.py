"""Reads what Twilio Media Streams, Asterisk's chan_websocket and plain clients send."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Annotated, Any, TypeAlias, TypeVar

import msgspec

from tpsv.audio.headerless import TELEPHONE_RATE, Encoding
from tpsv.errors import TpsvError
from tpsv.login.listener import Ending
from tpsv.units import Seconds

T = TypeVar("T")

_ASTERISK_START = "MEDIA_START"
_ASTERISK_KEY = "DTMF_END"
_ASTERISK_FORMATS = {
    "ulaw": (Encoding.MULAW, TELEPHONE_RATE),
    "alaw": (Encoding.ALAW, TELEPHONE_RATE),
    "slin": (Encoding.S16LE, TELEPHONE_RATE),
    "slin16": (Encoding.S16LE, 16_000),
    "slin48": (Encoding.S16LE, 48_000),
}
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]


class Sender(Enum):
    """Twilio and Asterisk take any text that they are sent for a command, so they get none."""

    PLAIN = auto()
    TWILIO = auto()
    ASTERISK = auto()


class Setup(msgspec.Struct):
    """What the URL's query or a plain client's first message may give."""

    token: str | None = None
    encoding: Encoding | None = None
    sample_rate: int | None = None

    @property
    def is_complete(self) -> bool:
        return None not in msgspec.structs.astuple(self)


@dataclass(frozen=True)
class Frame:
    samples: bytes
    time: Seconds | None = None


@dataclass(frozen=True)
class KeyPress:
    digit: Annotated[str, msgspec.Meta(pattern=r"^[0-9*#A-D]\Z")] = field(repr=False)


Event: TypeAlias = Frame | KeyPress | Ending


class _TwilioFormat(msgspec.Struct, rename="camel"):
    encoding: str
    sample_rate: int
    channels: int


class _TwilioStart(msgspec.Struct, rename="camel"):
    tracks: list[str]
    media_format: _TwilioFormat
    custom_parameters: dict[str, Any] = {}


class _TwilioMedia(msgspec.Struct):
    """Its numbers come as strings, and the payload in base64."""

    track: str
    chunk: _Count
    timestamp: _Count
    payload: bytes


class MessageReader:
    """One connection's. `setup` is fixed once it is complete and a frame has come."""

    def __init__(self) -> None:
        self.setup = Setup()
        self.sender = Sender.PLAIN
        self._has_begun = False
        self._last_chunk = -1

    def set_up(self, given: Mapping[str, Any]) -> None:
        if self._has_begun:
            return
        for name, value in msgspec.structs.asdict(_converted(dict(given), Setup)).items():
            if value is not None:
                setattr(self.setup, name, value)

    def read(self, message: str | bytes) -> Event | None:
        """None for a message that changes nothing, such as a mark or a later protocol's."""
        event = Frame(message) if isinstance(message, bytes) else self._read_text(_fields(message))
        self._has_begun |= event is not None and self.setup.is_complete
        return event

    def _read_text(self, fields: dict[str, Any]) -> Event | None:
        match fields.get("event"):
            case None:
                self.set_up(fields)
            case "connected":
                self.sender = Sender.TWILIO
            case "start":
                self._start_twilio(fields.get("start"))
            case "media":
                return self._twilio_frame(_converted(fields.get("media"), _TwilioMedia))
            case "dtmf":
                return _converted(fields.get("dtmf"), KeyPress)
            case "stop":
                return Ending.HUNG_UP if self.sender is Sender.TWILIO else Ending.STOPPED
            case event if event == _ASTERISK_START:
                self._start_asterisk(fields.get("format"))
            case event if event == _ASTERISK_KEY:
                return _converted(fields, KeyPress)
        return None

    def _start_twilio(self, fields: object) -> None:
        self.sender = Sender.TWILIO
        start = _converted(fields, _TwilioStart)
        if start.media_format != _TwilioFormat("audio/x-mulaw", TELEPHONE_RATE, 1):
            raise bad_stream("A start message's mediaFormat must be one channel of 8 kHz μ-law.")
        if "inbound" not in start.tracks:
            raise bad_stream("Stream the inbound track, which is the caller's.")
        token = start.custom_parameters.get("token")
        self.set_up({"token": token, "encoding": Encoding.MULAW, "sample_rate": TELEPHONE_RATE})

    def _twilio_frame(self, media: _TwilioMedia) -> Frame | None:
        if media.track != "inbound" or media.chunk <= self._last_chunk:
            return None
        self._last_chunk = media.chunk
        return Frame(media.payload, media.timestamp / 1000)

    def _start_asterisk(self, codec: object) -> None:
        """Its first releases name no format, and the query then has to."""
        self.sender = Sender.ASTERISK
        if codec is None:
            return
        if str(codec) not in _ASTERISK_FORMATS:
            raise bad_stream(f"Dial with one of the codecs {', '.join(_ASTERISK_FORMATS)}.")
        encoding, sample_rate = _ASTERISK_FORMATS[str(codec)]
        self.set_up({"encoding": encoding, "sample_rate": sample_rate})


def bad_stream(advice: str) -> TpsvError:
    return TpsvError("bad_stream", advice)


def _fields(text: str) -> dict[str, Any]:
    """Asterisk writes `EVENT name:value …` unless it is set to JSON."""
    if text.lstrip().startswith("{"):
        try:
            return msgspec.json.decode(text, type=dict[str, Any])
        except (msgspec.DecodeError, RecursionError):
            raise bad_stream("A text message is not valid JSON.") from None
    event, _, rest = text.partition(" ")
    return dict(word.partition(":")[::2] for word in rest.split()) | {"event": event}


def _converted(fields: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(fields, kind, strict=False)
    except msgspec.ValidationError as error:
        raise bad_stream(f"Correct the stream's fields: {error!s:.200}.") from None

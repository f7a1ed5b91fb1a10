"""Recording from the system's default microphone."""

from collections.abc import Callable

import numpy as np

from tpsv.audio.decode import load_audio
from tpsv.errors import TpsvError
from tpsv.units import Floats, Samples, Seconds


def record(max_seconds: Seconds, wait: Callable[[], object]) -> Samples:
    """Record until `wait` returns, and keep the first `max_seconds`.

    `wait` is called once the microphone is live, so it is the place to say "speak now".
    """
    try:
        import sounddevice
    except (ImportError, OSError) as error:
        raise TpsvError(
            "no_microphone",
            "Recording needs PortAudio and the package sounddevice. On Debian or Ubuntu, run "
            "`sudo apt install libportaudio2`. Or give an audio file.",
        ) from error
    try:
        device = sounddevice.query_devices(kind="input")
        rate = round(device["default_samplerate"])
        take = _Take(int(max_seconds * rate))
        # A sound card may have the microphone on either of its first two inputs.
        channels = min(device["max_input_channels"], 2)
        with sounddevice.InputStream(
            samplerate=rate, channels=channels, dtype="float32", callback=take.add
        ):
            wait()
    except sounddevice.PortAudioError as error:
        raise TpsvError(
            "no_microphone",
            f"No microphone could be opened ({error}). Connect one, or give an audio file.",
        ) from error
    if not any(block.any() for block in take.blocks):
        raise TpsvError(
            "no_audio",
            "The microphone gave no sound. Unmute it, and let this terminal use it "
            "in the system's privacy settings.",
        )
    # Resampling may round the length up.
    return load_audio(np.concatenate(take.blocks), rate, max_seconds=max_seconds + 1)


class _Take:
    def __init__(self, max_length: int) -> None:
        self.blocks: list[Floats] = []
        self._room = max_length

    def add(self, block: Floats, *_timing_and_status: object) -> None:
        if self._room > 0:
            self.blocks.append(block[: self._room].copy())  # PortAudio reuses the buffer.
            self._room -= len(block)

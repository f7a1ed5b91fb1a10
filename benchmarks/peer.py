"""Runs in the peer's environment. For each path read, prints its two CPU times in seconds."""

import io
import os
import sys
import time
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import soundfile
import torch
from faster_whisper import WhisperModel
from resemblyzer import VoiceEncoder, preprocess_wav


def main() -> None:
    torch.set_num_threads(1)
    encoder = VoiceEncoder("cpu", verbose=False)
    whisper = WhisperModel(f"{sys.prefix}/whisper-tiny", compute_type="int8", cpu_threads=1)
    for line in sys.stdin:
        data = Path(line.rstrip("\n")).read_bytes()
        start = time.process_time()
        samples, _ = soundfile.read(io.BytesIO(data), dtype="float32")
        encoder.embed_utterance(preprocess_wav(samples))
        voice = time.process_time() - start
        segments, _ = whisper.transcribe(
            samples, language="en", beam_size=1, temperature=0, without_timestamps=True
        )
        list(segments)
        print(voice, time.process_time() - start, flush=True)


if __name__ == "__main__":
    main()

"""Time and peak memory for the heaviest inputs within the limits.

    PYTHONPATH=. python benchmarks/heavy_inputs.py

Run it from the project's root with the `test` extra. It uses the demo's synthetic speech.
"""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import soundfile
from commands import own_store, run
from scipy.signal import resample_poly

from tests.service.servers import DEMO, Server, running
from tpsv.corpus.reader import read_corpus
from tpsv.files import MAX_TEXT_BYTES
from tpsv.service.request_limits import MAX_UPLOAD_BYTES
from tpsv.units import SAMPLE_RATE

UPLOADS = 60


def commands(folder: Path) -> dict[str, list[str | Path]]:
    said = [each for each in read_corpus(DEMO).utterances if each.speaker == "ljspeech"]
    speech, draw = np.concatenate([each.load() for each in said] * 2), random.Random(0)
    text = " ".join([each.text or "" for each in said] * 2)
    padded = np.resize(speech, 119 * SAMPLE_RATE)
    takes = [folder / f"{number}.wav" for number in range(5)]
    for number, path in enumerate(takes):
        soundfile.write(path, np.roll(padded, 7919 * number), SAMPLE_RATE)
    soundfile.write(folder / "read.wav", speech, SAMPLE_RATE)
    soundfile.write(folder / "minute.wav", padded[: 59 * SAMPLE_RATE], SAMPLE_RATE)
    wide = np.repeat(resample_poly(padded, 12, 1)[:, None].astype("f"), 8, axis=1)
    soundfile.write(folder / "wide.wav", wide, 12 * SAMPLE_RATE)
    numbers = " ".join(str(draw.randrange(1000, 10_000)) for _ in range(80))
    words = " ".join(draw.choices(text.split(), k=3000))[:10_000].rpartition(" ")[0]
    header = "“Takes”\r\nspeaker,audio\r\n".encode("utf-8-sig")
    (folder / "blank.csv").write_bytes(header + b",\r\n" * ((MAX_TEXT_BYTES - len(header)) // 3))
    enroll, verify = ["enroll", "ada", "--replace"], ["verify", "ada", str(folder / "minute.wav")]
    return {
        "a long take of its text": [*enroll, folder / "read.wav", "--text", text],
        "a take of 119 s, with 80 four-digit numbers": [*enroll, takes[0], "--text", numbers],
        "the same, with 10,000 characters of words": [*enroll, takes[0], "--text", words],
        "the same in 8 channels at 192 kHz, with no text": [
            *enroll,
            folder / "wide.wav",
            "--no-text",
        ],
        "five such takes, with no text": [*enroll, *takes, "--no-text"],
        "five such takes, with a text": [*enroll, *takes, "--text", text],
        "an answer of 59 s to 80 numbers": [*verify, "--prompt", numbers],
        "the same, to 60 words": [*verify, "--prompt", " ".join(text.split()[:60])],
        "identifying 59 s": ["identify", folder / "minute.wav"],
        "a table of 256 MB of blank rows": ["corpus", "check", folder / "blank.csv"],
    }


def flood(server: Server) -> None:
    def upload(number: int) -> int:
        with suppress(httpx.TransportError):
            return server.answer(server.start("challenges", f"user {number}"), body).status_code
        return 0

    body = bytes(MAX_UPLOAD_BYTES)
    with ThreadPoolExecutor(UPLOADS) as threads:
        uploads = [threads.submit(upload, number) for number in range(UPLOADS)]
        logins: list[str] = []
        while not all(each.done() for each in uploads):
            logins.append(server.attempt(f"other {len(logins)}")["status"])
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    peak = int(status.split("VmHWM:")[1].split()[0]) // 1024
    replies = dict(Counter(each.result() for each in uploads))
    print(f"{UPLOADS} uploads of 16 MB at once: {peak} MB in the server; replies {replies}")
    print(f"logins meanwhile: {dict(Counter(logins))}")


def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        own_store(folder)
        for what, arguments in commands(folder).items():
            print(f"{what}: {run(*arguments, may_fail=True)}", flush=True)
        with running(folder / "service.db", folder / "key", workers=2) as server:
            flood(server)


if __name__ == "__main__":
    main()

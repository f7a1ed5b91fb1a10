"""Times a stream's decision from its detected end, beside a whole verification of the same sound.

    python -m benchmarks.stream_latency [--model english-neural] [--calls 12]

It starts a service on loopback as service_load.py does, and calls it over a WebSocket in 20 ms
frames at real-time pace. The clock starts when the frame that ends the stream is sent, so that time
also holds the step of listening which finds the end. It needs a quiet machine.
"""

import argparse
import json
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits
from websockets.sync.client import connect

from tests.service.calls import FRAME_BYTES, LINE_RATE, on_the_line, padded
from tests.service.launcher import SENTENCE
from tests.service.servers import GENUINE, Server, forget_answers, ok, path_of, running, takes_of
from tpsv.audio.decode import load_audio
from tpsv.audio.headerless import Encoding, as_wav
from tpsv.login.listener import Listener
from tpsv.units import Samples, Seconds
from tpsv.verifier import Verifier

SPEAKER = "caller"
FRAME: Seconds = FRAME_BYTES / LINE_RATE
STREAM, STEP = "a stream, from its last frame", "of that, finding the end"
WHOLE = "an upload to the service", "the library, with its own prompt"


def load(path: Path) -> Samples:
    return load_audio(path, max_seconds=60)


def until_the_end(own: Verifier, sound: bytes) -> tuple[list[bytes], bytes, Seconds]:
    """The frames that the service will listen to, its recording, and its last step's time."""
    listener, frames = Listener(own.model, SENTENCE, Encoding.MULAW, LINE_RATE), []
    for at in range(0, len(sound), FRAME_BYTES):
        frames.append(sound[at : at + FRAME_BYTES])
        listener.audio.add(frames[-1])
        start = time.perf_counter()
        if listener.is_due and listener.listen():
            return frames, listener.recording(), time.perf_counter() - start
    raise SystemExit("The end of the call was not found.")


def stream(server: Server, frames: list[bytes]) -> Seconds:
    token = server.start("challenges", SPEAKER)["token"]
    address = f"{server.url.replace('http', 'ws')}/v1/recorder/stream?token={token}"
    with connect(f"{address}&encoding=mulaw&sample_rate={LINE_RATE}") as socket:
        begun = time.perf_counter()
        for number, frame in enumerate(frames):
            time.sleep(max(0, begun + number * FRAME - time.perf_counter()))
            sent = time.perf_counter()
            socket.send(frame)
        reply, waited = json.loads(socket.recv(timeout=60)), time.perf_counter() - sent
    if reply["verdict"]["decision"] != "accept":
        raise SystemExit("A genuine call was not accepted.")
    return waited


def whole(server: Server, own: Verifier, recording: bytes) -> tuple[Seconds, Seconds]:
    started, start = server.start("challenges", SPEAKER), time.perf_counter()
    is_accepted, middle = ok(server.answer(started, recording))["accepted"], time.perf_counter()
    if not (is_accepted and own.verify(SPEAKER, recording, SENTENCE)):
        raise SystemExit("A genuine recording was not accepted.")
    return middle - start, time.perf_counter() - middle


def compare(server: Server, own: Verifier, calls: int) -> dict[str, list[Seconds]]:
    rows = takes_of("ljspeech")[:9]
    takes = [as_wav(on_the_line(load(row.path)), Encoding.MULAW, LINE_RATE) for row in rows]
    own.enroll(SPEAKER, takes, [row.text for row in rows])
    sound, times = on_the_line(padded(load(path_of(GENUINE)), 0.3)), defaultdict(list)
    recording = until_the_end(own, sound)[1]
    for _ in range(calls + 1):
        frames, _, step = until_the_end(own, sound)
        times[STREAM].append(stream(server, frames))
        times[STEP].append(step)
        forget_answers(own.store, SPEAKER)
        for way, seconds in zip(WHOLE, whole(server, own, recording), strict=True):
            times[way].append(seconds)
        forget_answers(own.store, SPEAKER)
    return {way: own_times[1:] for way, own_times in times.items()}  # The first warms up.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model")
    parser.add_argument("--calls", type=int, default=12)
    options = parser.parse_args()
    named = [f"--model={options.model}"] if options.model else []
    with (
        threadpool_limits(1),
        TemporaryDirectory() as folder,
        running(Path(folder, "voices.db"), Path(folder, "key"), *named, workers=2) as server,
        Verifier(server.store, key_file=server.key_file, model=options.model) as own,
    ):
        times = compare(server, own, options.calls)
    print("| | median ms | least ms |")
    for way, each in times.items():
        print(f"| {way} | {1000 * np.median(each):.1f} | {1000 * min(each):.1f} |")
    decision = np.median(times[STREAM]) - np.median(times[STEP])
    for way in WHOLE:
        print(f"From the detected end, against {way}: {decision / np.median(times[way]):.2f}")


if __name__ == "__main__":
    main()

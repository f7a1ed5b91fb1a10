"""The CPU time of one verification by each model, beside the peers' and two other aligners'.

Usage: python benchmarks/cost.py LIST_FOLDER PEER_FOLDER
"""

import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pocketsphinx
import soundfile
from campplus import embed as embed_with_campplus
from campplus import networks
from hmmlearn.hmm import GMMHMM
from threadpoolctl import threadpool_limits

from tpsv import Verifier
from tpsv.audio.decode import load_audio
from tpsv.audio.features import power_spectra
from tpsv.corpus.trials import Kind, Trial, TrialList, read_trial_list
from tpsv.model.model import Model
from tpsv.text.transcript import words_of

RECORDINGS = 40
WARM_UP = 3
HMMLEARN_GAUSSIANS = 8


def four_second_trials(trial_list: TrialList) -> list[Trial]:
    genuine = [trial for trial in trial_list.trials if trial.kind == Kind.TARGET_CORRECT]
    genuine.sort(key=lambda trial: abs(soundfile.info(trial.path).duration - 4))
    return genuine[:RECORDINGS]


def open_verifier(folder: Path, model: str) -> Verifier:
    return Verifier(folder / f"{model}.db", key_file=folder / f"{model}.key", model=model)


def enrol(verifier: Verifier, trial_list: TrialList, speaker: str) -> None:
    rows = [row for row in trial_list.enrolments if row.speaker == speaker]
    verifier.enroll(speaker, [row.path for row in rows], [row.text for row in rows], replace=True)


def align_with_pocketsphinx(decoder: pocketsphinx.Decoder, data: bytes, prompt: str) -> None:
    samples = load_audio(data, max_seconds=60)
    decoder.set_align_text(prompt)
    decoder.start_utt()
    decoder.process_raw((samples * 32767).astype("<i2").tobytes(), full_utt=True)
    decoder.end_utt()


def decode_with_hmmlearn(model: Model, data: bytes, prompt: str) -> None:
    """A far smaller sentence HMM than tpsv's: no contexts or pauses, and 8 Gaussians a state."""
    models = model.aligner.phonemes
    power = power_spectra(load_audio(data, max_seconds=60))
    features = models.front_end.features(power, np.ones(len(power), bool))
    words = words_of(model.language.transcribe(prompt))
    phonemes = np.repeat([models.index[s] for word in words for s in word.pronunciations[0]], 3)
    states = len(phonemes)
    hmm = GMMHMM(states, HMMLEARN_GAUSSIANS, covariance_type="diag")
    hmm.startprob_ = np.eye(states)[0]
    transitions = np.eye(states) + np.eye(states, k=1)
    hmm.transmat_ = transitions / transitions.sum(axis=1, keepdims=True)
    hmm.weights_ = np.full((states, HMMLEARN_GAUSSIANS), 1 / HMMLEARN_GAUSSIANS)
    hmm.means_, hmm.covars_ = (
        np.concatenate(array[phonemes, :, :HMMLEARN_GAUSSIANS].swapaxes(0, 1), axis=-1)
        for array in (models.means, models.variances)
    )
    hmm.decode(features)


@contextmanager
def running_peer(folder: Path) -> Iterator[Callable[[Path], list[float]]]:
    with subprocess.Popen(
        [folder / "bin" / "python", Path(__file__).with_name("peer.py")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
    ) as peer:

        def times(path: Path) -> list[float]:
            print(path, file=peer.stdin, flush=True)
            return [float(seconds) for seconds in next(iter(peer.stdout or ())).split()]

        yield times


def cpu_time(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def main(list_folder: str, peer_folder: str) -> None:
    trial_list = read_trial_list(list_folder)
    trials = four_second_trials(trial_list)
    decoder = pocketsphinx.Decoder(lm=None, loglevel="FATAL")
    times, (published, rebuilt) = defaultdict(list), networks()
    with (
        threadpool_limits(1),
        TemporaryDirectory() as folder,
        open_verifier(Path(folder), "english") as verifier,
        open_verifier(Path(folder), "english-neural") as neural,
        running_peer(Path(peer_folder)) as peer,
    ):
        speakers = sorted({row.speaker for row in trial_list.enrolments})
        enrolments = [
            median(cpu_time(enrol, each, trial_list, speaker) for speaker in speakers)
            for each in (verifier, neural)
        ]
        # Each recording goes to every system in turn, so that all meet the same machine.
        for trial in trials:
            data, prompt = trial.path.read_bytes(), trial.prompt
            voice, both = peer(trial.path)
            times["Resemblyzer and Whisper-tiny"].append(both)
            times["Resemblyzer alone"].append(voice)
            times["PocketSphinx's aligner"].append(
                cpu_time(align_with_pocketsphinx, decoder, data, prompt)
            )
            times["an hmmlearn sentence HMM"].append(
                cpu_time(decode_with_hmmlearn, verifier.model, data, prompt)
            )
            campplus = cpu_time(embed_with_campplus, published, data)
            times["CAM++ alone"].append(campplus)
            times["CAM++ alone, as tpsv runs it"].append(
                cpu_time(embed_with_campplus, rebuilt, data)
            )
            times["CAM++ and Whisper-tiny"].append(campplus + both - voice)
            times["english"].append(cpu_time(verifier.verify, trial.speaker, data, prompt))
            times["english-neural"].append(cpu_time(neural.verify, trial.speaker, data, prompt))

    typical = {system: median(seconds[WARM_UP:]) for system, seconds in times.items()}
    print("| system | median CPU time | times english's | times english-neural's |")
    for system, own in typical.items():
        ratios = (f"{own / typical[name]:.2f}" for name in ("english", "english-neural"))
        print(f"| {system} | {own * 1000:.0f} ms | {' | '.join(ratios)} |")
    print("\nEnrolling one speaker: {:.2f} s and {:.2f} s".format(*enrolments))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""How many clones and honest people pass without the clone gate, with it, and when strict.

Usage: python benchmarks/clones.py DATA_FOLDER clones|honest|detector [CONFIG]

DATA_FOLDER is that of channels.py. It also has clones/SET/SPEAKER/SYSTEM/*.wav, where the system
`real` is the speaker's own speech. The store is empty. TPSV_MODEL chooses the model.

In docs/accuracy.md a clone is the first 6 s of a published clip, and the sets are:

vctk      YourTTS's page: its experiments 1 and 4 with SCL, and SC-GlowTTS
mls       the same page: experiments 2 and 4 with SCL
vcc       S3PRL-VC's page: CASIA, SRCB, USTC-2020, and A2O with vq-wav2vec and HuBERT Large;
          and that of "On Prosody Modeling for ASR+TTS based Voice Conversion": BNF with TTP
ravdess   NaturalSpeech 3's page. The real clips are the actor's neutral and calm ones.
ttsdb     TTSDB's examples, less IndexTTS. Each language has one speaker, with one real clip.
ljspeech  24 of tpsv's prompts in Piper's `en_US-ljspeech-medium`
"""

import math
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from tpsv.audio.decode import load_audio
from tpsv.audio.degrade import CLEAN, degradation
from tpsv.audio.spectrogram import Band
from tpsv.cohort.references import no_references
from tpsv.corpus.trials import EnrolmentRow, Kind, Trial, TrialList, read_trial_list
from tpsv.decision.evidence import Evidence, Gate
from tpsv.engine.enrolment.enrol import align_takes
from tpsv.engine.enrolment.takes import Take
from tpsv.engine.enrolment.voiceprint import build_voiceprint
from tpsv.engine.evidence import weigh
from tpsv.engine.judge import Judge
from tpsv.engine.loading import load_judge
from tpsv.errors import TpsvError
from tpsv.evaluation.logins import login_margins
from tpsv.evaluation.rates import equal_error_rate
from tpsv.evaluation.runner import Runner
from tpsv.evaluation.second_answer import login_pairs
from tpsv.evaluation.simulated_store import Claim
from tpsv.parallel import no_progress
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance, analyse_without_text
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.units import SAMPLE_RATE, Mask

REAL = "real"
CLIPS_A_SYSTEM, TAKES = 3, 6
ATTACKS = (CLEAN, "test-noise-15", "test-telephone")
HONEST = {
    "libri-dev": (CLEAN,),
    "accent-dev": (CLEAN,),
    "voxforge": (CLEAN, "test-codec:43", *ATTACKS[1:]),
}
ANSWERS_ON_A_CHANNEL = 3
DETECTED_SECONDS = 4


def clips(folder: Path, most: int) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix in (".wav", ".flac"))[:most]


def clone_list(folder: Path) -> TrialList:
    """LJSpeech has one reader and one system, so all of its clips are used."""
    enrolments, trials = [], []
    for speaker in sorted(folder.glob("*/*")):
        name, most = f"{speaker.parent.name}/{speaker.name}", CLIPS_A_SYSTEM
        if speaker.parent.name == "ljspeech":
            most = sys.maxsize
        enrolments += [EnrolmentRow(name, "", path, "") for path in clips(speaker / REAL, TAKES)]
        for system in (each for each in sorted(speaker.iterdir()) if each.name != REAL):
            trials += [Trial(name, "", p, "", Kind.SPOOF, system.name) for p in clips(system, most)]
    return TrialList(folder, tuple(enrolments), tuple(trials), {}, {})


def enrolled(judge: Judge, speaker: str, takes: Sequence[Take]) -> Voiceprint:
    """With no least length, since some victims have only one clip."""
    if not (aligned := align_takes(judge.model, takes)):
        raise TpsvError("too_little_speech", f"No take of {speaker} can be used.")
    return build_voiceprint(judge.model, aligned)


def evidence_of(
    judge: Judge, test: AnalysedUtterance | None, voiceprint: Voiceprint, _: Claim
) -> Evidence:
    """A clone whose text is not known is taken to say the prompt."""
    evidence = weigh(judge.model, test, voiceprint, no_references).evidence
    if isinstance(test, AlignedUtterance) and test.is_guessed:
        scores = {**evidence.scores, Gate.TEXT: judge.thresholds[Gate.TEXT]}
        return replace(evidence, scores=scores, has_swapped_words=False)
    return evidence


def rows(
    judge: Judge, runner: Runner, voiceprints: dict[str, Voiceprint], groups: dict[str, Mask]
) -> Iterator[str]:
    """Each cell is the per cent of single answers, and then of logins that may take two."""
    evidence = [Evidence()] * len(runner.trial_list.trials)
    for place, outcome in runner.score(voiceprints, partial(evidence_of, judge)):
        evidence[place] = Evidence() if isinstance(outcome, TpsvError) else outcome
    without = replace(judge, thresholds={**judge.thresholds, Gate.CLONE: -math.inf})
    for name, among in groups.items():
        cells, paired = [], login_pairs(runner.trial_list, among).values()
        for each in without, judge, judge.stricter(strict=True):
            margins = login_margins(evidence, each.policy, each.thresholds)
            shares = [float(np.mean(margins.alone[among] >= 0))]
            shares += [pairs.logins(*margins).accepted(each.unsure) for pairs in paired]
            cells.append(" / ".join(f"{100 * share:.1f}" for share in shares))
        yield f"| {name} | `{runner.degradation.name}` | {among.sum()} | {' | '.join(cells)} |"


def enrol_all(judge: Judge, trial_list: TrialList) -> dict[str, Voiceprint]:
    runner = Runner(judge.model, trial_list, degradation(CLEAN), no_progress)
    voiceprints, failed = runner.enrol(partial(enrolled, judge))
    scores = np.array([own.naturalness[own.bands[0]] for own in voiceprints.values()])
    flagged = np.sum(scores < judge.model.detector.SYNTHETIC)
    print(f"{len(voiceprints)} enrolled, {len(failed)} not, {flagged} flagged as synthetic")
    return voiceprints


def measure_clones(judge: Judge, data: Path) -> Iterator[str]:
    trial_list = clone_list(data / "clones")
    voiceprints = enrol_all(judge, trial_list)
    sets = np.array([trial.speaker.split("/")[0] for trial in trial_list.trials])
    groups = {name: sets == name for name in np.unique(sets).tolist()}
    for channel in ATTACKS:
        runner = Runner(judge.model, trial_list, degradation(channel), no_progress)
        yield from rows(judge, runner, voiceprints, groups | {"all": sets != "ljspeech"})


def measure_honest(judge: Judge, data: Path) -> Iterator[str]:
    for name, channels in HONEST.items():
        whole = read_trial_list(data / name)
        voiceprints, answers = enrol_all(judge, whole), defaultdict[str, list[Trial]](list)
        for trial in whole.trials:
            answers[trial.speaker] += [trial] * (trial.kind == Kind.TARGET_CORRECT)
        for channel in channels:
            most = None if channel == CLEAN else ANSWERS_ON_A_CHANNEL
            trials = tuple(trial for own in answers.values() for trial in own[:most])
            sexes = np.array([whole.sex_of[trial.speaker] for trial in trials])
            groups = {name: sexes != ""}
            if name == "libri-dev":
                groups |= {"women": sexes == "f", "men": sexes == "m"}
            chosen = replace(whole, trials=trials)
            runner = Runner(judge.model, chosen, degradation(channel), no_progress)
            yield from rows(judge, runner, voiceprints, groups)


def measure_detector(judge: Judge, data: Path) -> Iterator[str]:
    """Its EER alone and with no enrolment, and its spread over one person's real clips."""

    def scores(folder: Path, most: int) -> Iterator[float]:
        for path in clips(folder, most):
            samples = load_audio(path, max_seconds=60)[: DETECTED_SECONDS * SAMPLE_RATE]
            heard = analyse_without_text(judge.model.aligner, samples)
            if isinstance(heard, AlignedUtterance) and heard.has_voice:
                yield judge.model.detector.naturalness(
                    heard, heard.spectrogram.band or Band.HANDSET
                )

    for folder in sorted((data / "clones").iterdir()):
        most = 12 if folder.name == "ljspeech" else 1
        people = [[*scores(own, 3 * most)] for own in folder.glob(f"*/{REAL}")]
        real = np.concatenate(people)
        false = np.array(
            [s for own in folder.glob("*/*") if own.name != REAL for s in scores(own, most)]
        )
        eer = 100 * equal_error_rate(real, false)
        spread = np.sqrt(np.mean([np.var(own, ddof=1) for own in people if len(own) > 1] or np.nan))
        yield f"| {folder.name} | {len(real)} / {len(false)} | {eer:.0f} | {spread:.1f} |"


def main(data: str, part: str, config: str | None = None) -> None:
    parts = {"clones": measure_clones, "honest": measure_honest, "detector": measure_detector}
    for row in parts[part](load_judge(config=config), Path(data)):
        print(row, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

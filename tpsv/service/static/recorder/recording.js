// One recording. The microphone is open only while it lasts.
import { Endpointer, MAX_SECONDS } from "./endpointer.js";
import { toPcm } from "./pcm.js";
import { sleep } from "./timing.js";

// No sentence is read in less, so a second click cannot end a recording.
const SHORTEST_SECONDS = 1;
// A microphone that takes longer than this to open is probably waiting for permission.
const ASKING_SECONDS = 2;
const STARTING_SECONDS = 10;
const NOISY_SNR_DB = 24;
// The browser's clean-up is made for calls, and changes the voice.
const UNTOUCHED = { noiseSuppression: false, echoCancellation: false, autoGainControl: false };
const PROBLEMS = {
  NotAllowedError: "microphone_blocked",
  NotFoundError: "microphone_missing",
  NotReadableError: "microphone_busy",
};

export class Recording {
  /** Resolves with the `take`, or with the key of the `problem` that left none worth sending. */
  ended;
  #resolve;
  #blocks = [];
  #seconds = 0;
  #canStop = false;
  #isClosed = false;
  #context;
  #stream;
  #endpointer;

  constructor() {
    this.ended = new Promise((resolve) => (this.#resolve = resolve));
  }

  /** Gives the key of the words that explain a failure, if there is one. */
  async start({ workletUrl, showPeak }, phonemes, onAsking, signal) {
    if (!navigator.mediaDevices) return "insecure_page";
    try {
      // Safari lets a context run only if it is made during the click.
      this.#context = new AudioContext();
      const opening = navigator.mediaDevices.getUserMedia({ audio: UNTOUCHED });
      const asking = setTimeout(() => this.#isClosed || onAsking(), 1000 * ASKING_SECONDS);
      this.#stream = await opening.finally(() => clearTimeout(asking));
      if (this.#isClosed) return this.close();
      // With no loudspeaker, Firefox never resumes a context.
      const started = [this.#context.audioWorklet.addModule(workletUrl), this.#context.resume()];
      if (!(await Promise.race([Promise.all(started), sleep(STARTING_SECONDS, signal)]))) {
        return "microphone_failed";
      }
      this.#listen(phonemes, showPeak);
    } catch (error) {
      return PROBLEMS[error.name] ?? "microphone_failed";
    }
    return undefined;
  }

  /** The reader's own Stop. */
  stop() {
    if (this.#canStop || this.#seconds >= SHORTEST_SECONDS) this.#end();
  }

  close() {
    this.#isClosed = true;
    this.#stream?.getTracks().forEach((track) => track.stop());
    if (this.#context && this.#context.state !== "closed") this.#context.close();
  }

  #listen(phonemes, onPeak) {
    const context = this.#context;
    const mono = { channelCount: 1, channelCountMode: "explicit" };
    const capture = new AudioWorkletNode(context, "tpsv-capture", mono);
    this.#endpointer = new Endpointer(context.sampleRate, phonemes);
    capture.port.onmessage = ({ data }) => {
      if (this.#isClosed) return;
      this.#blocks.push(data);
      this.#seconds += data.length / context.sampleRate;
      onPeak(data.reduce((peak, sample) => Math.max(peak, Math.abs(sample)), 0));
      if (this.#endpointer.add(data)) this.#end();
    };
    const [track] = this.#stream.getAudioTracks();
    track.onended = () => this.#end("microphone_lost");
    // The node's output is silent, but some browsers run only what leads to the speakers.
    context.createMediaStreamSource(this.#stream).connect(capture);
    capture.connect(context.destination);
    // These let a recording end even if the microphone gives no samples.
    setTimeout(() => (this.#canStop = true), 2000 * SHORTEST_SECONDS);
    setTimeout(() => this.#end("microphone_lost"), 2000 * MAX_SECONDS);
    if (track.readyState === "ended") this.#end("microphone_lost");
  }

  /** Sending silence would spend the sentence, so a take needs speech however it ends. */
  #end(problem = this.#endpointer.hasSpeech ? undefined : "no_speech") {
    if (this.#isClosed) return;
    this.close();
    const blocks = this.#blocks.splice(0);
    if (problem) return this.#resolve({ problem });
    const isNoisy = this.#endpointer.snr < NOISY_SNR_DB;
    this.#resolve({ take: { ...toPcm(blocks, this.#context.sampleRate), isNoisy } });
  }
}

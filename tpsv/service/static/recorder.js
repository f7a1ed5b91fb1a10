// The tpsv recorder. Embed it with
//   <script src="https://voice.example.com/recorder.js" data-token="TOKEN"></script>
// or load it with no token and write <tpsv-recorder token="TOKEN"></tpsv-recorder>.
// It sends a bubbling "tpsv-done" event when it has ended, whatever the outcome.
(() => {
  "use strict";

  const SCRIPT = document.currentScript;
  const SERVER = new URL(".", SCRIPT.src);
  const MAX_SECONDS = 30;
  const METER_FLOOR_DB = -60;
  const BUSY_TRIES = 3;
  // After any other refusal the token is of no more use.
  const PASSING_ERRORS = new Set([
    "unreachable", "overloaded", "store_unavailable", "worker_failed", "too_slow", "out_of_turn",
    "too_large", "too_long", "no_audio", "bad_audio", "bad_sample_rate", "too_little_speech",
    "too_many_takes", "scoring_timeout",
  ]);
  const MICROPHONE_PROBLEMS = {
    NotAllowedError:
      "The microphone is blocked. Allow it for this site, from the icon beside the address, " +
      "and try again.",
    NotFoundError: "No microphone was found. Plug one in, and try again.",
    NotReadableError: "The microphone is in use. Close other programs that use it, and try again.",
  };
  const OUTCOMES = {
    accept: ["good", "Accepted."],
    reject: ["bad", "Not accepted."],
    retry: ["warn", "Please try again."],
  };

  const STYLE = `
    :host { display: block; max-width: 36rem; color-scheme: light; }
    [hidden] { display: none !important; }
    section { box-sizing: border-box; padding: 1.25rem; border: 1px solid #c9ced6;
      border-radius: .75rem; background: #fff; color: #1b1f24; line-height: 1.4; }
    section > * { margin: 0 0 1rem; }
    section > :last-child { margin-bottom: 0; }
    #lead, label { color: #4b5563; font-size: .9375rem; }
    #prompt { font-size: clamp(1.125rem, 5.5vw, 1.5rem); font-weight: 600; line-height: 1.3;
      overflow-wrap: anywhere; }
    label { display: block; }
    meter, progress { display: block; width: 100%; height: 1rem; margin-top: .25rem;
      accent-color: var(--tpsv-accent, #1d4ed8); }
    #buttons { display: flex; flex-wrap: wrap; gap: .75rem; }
    button { flex: 1 1 6rem; min-height: 3rem; padding: 0 .5rem; font: inherit; font-weight: 600;
      border: 2px solid var(--tpsv-accent, #1d4ed8); border-radius: .5rem; cursor: pointer;
      background: #fff; color: var(--tpsv-accent, #1d4ed8); }
    #record { background: var(--tpsv-accent, #1d4ed8); color: #fff; }
    #record.live { background: #b91c1c; border-color: #b91c1c; }
    button[aria-disabled="true"] { opacity: .6; cursor: wait; }
    button:focus-visible { outline: 3px solid #1b1f24; outline-offset: 2px; }
    #status { min-height: 1.4em; outline: none; }
    .good, .bad, .warn { padding: .75rem; border-radius: .5rem; }
    .good { background: #dcfce7; color: #14532d; }
    .bad { background: #fee2e2; color: #7f1d1d; }
    .warn { background: #fef3c7; color: #713f12; }`;

  class Refusal extends Error {
    constructor(code, message) {
      super(message);
      this.code = code;
    }
  }

  /** One recording. The microphone is open only while it lasts. */
  class Recording {
    #blocks = [];
    #length = 0;
    #context;
    #stream;

    async start(onLevel, onEnd) {
      if (!navigator.mediaDevices) {
        throw new Error("The microphone works only on a secure page. Open this one with https.");
      }
      // Safari lets a context run only if it is made during the click.
      this.#context = new AudioContext();
      try {
        this.#stream = await openMicrophone();
        await this.#context.audioWorklet.addModule(new URL("v1/recorder/capture.js", SERVER));
        await this.#context.resume();
      } catch (error) {
        this.close();
        throw new Error(MICROPHONE_PROBLEMS[error.name] ?? "Recording could not start. Try again.");
      }
      const capture = new AudioWorkletNode(this.#context, "tpsv-capture", {
        channelCount: 1,
        channelCountMode: "explicit",
      });
      capture.port.onmessage = ({ data }) => {
        this.#blocks.push(data);
        this.#length += data.length;
        onLevel(data.reduce((peak, sample) => Math.max(peak, Math.abs(sample)), 0));
        if (this.#length >= MAX_SECONDS * this.sampleRate) onEnd();
      };
      this.#stream.getAudioTracks()[0].onended = onEnd;
      // The node's output is silent, but some browsers run only what leads to the speakers.
      this.#context.createMediaStreamSource(this.#stream).connect(capture);
      capture.connect(this.#context.destination);
    }

    get sampleRate() {
      return Math.round(this.#context.sampleRate);
    }

    close() {
      this.#stream?.getTracks().forEach((track) => track.stop());
      if (this.#context && this.#context.state !== "closed") this.#context.close();
    }

    /** 16-bit PCM, as a lossy codec would blur what tells voices apart. */
    toPcm() {
      const pcm = new DataView(new ArrayBuffer(2 * this.#length));
      let at = 0;
      for (const block of this.#blocks) {
        for (const sample of block) {
          pcm.setInt16(2 * at++, Math.round(32767 * Math.max(-1, Math.min(1, sample))), true);
        }
      }
      return pcm.buffer;
    }
  }

  // The browser's clean-up is made for calls, and changes the voice.
  function openMicrophone() {
    return navigator.mediaDevices.getUserMedia({
      audio: { noiseSuppression: false, echoCancellation: false, autoGainControl: false },
    });
  }

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  class Recorder extends HTMLElement {
    static observedAttributes = ["token"];
    #root = this.attachShadow({ mode: "open" });
    #task;
    #recording;
    #isBusy = false;
    #level = 0;
    /** Counts tokens, so that a reply about an earlier one is dropped. */
    #round = 0;

    constructor() {
      super();
      const sheet = new CSSStyleSheet();
      sheet.replaceSync(STYLE);
      this.#root.adoptedStyleSheets = [sheet];
      const button = (id, onclick, text) => element("button", { id, type: "button", onclick }, text);
      this.#root.append(
        element("section", { ariaLabel: "Voice recorder", dir: "ltr" },
          element("p", { id: "lead" }, "Press Record, read this aloud, then press Stop."),
          // Its own letters set its direction. Digits have none, and run from the left on any page.
          element("p", { id: "prompt", dir: "auto", ariaLive: "polite", translate: false }),
          element("label", { id: "meter" }, "Microphone level",
            element("meter", { id: "level", max: 1, high: 0.98, optimum: 0.5 })),
          element("label", { id: "enrolment" }, element("span", { id: "amount" }),
            element("progress", { id: "progress" })),
          element("div", { id: "buttons" },
            button("record", () => this.#toggle(), "Record"),
            button("finish", () => this.#step(() => this.#finish()), "Finish now")),
          element("p", { id: "status", role: "status", tabIndex: -1 })),
      );
      this.#showControls(false);
    }

    attributeChangedCallback() {
      this.#release();
      this.#round++;
      this.#task = undefined;
      this.#isBusy = false;
      this.#showControls(false);
      if (this.getAttribute("token")) this.#step(() => this.#load());
    }

    disconnectedCallback() {
      this.#release();
    }

    #part(id) {
      return this.#root.getElementById(id);
    }

    /** Runs one thing at a time, and shows whatever goes wrong. */
    async #step(work) {
      if (this.#isBusy) return;
      const round = this.#round;
      this.#setBusy(true);
      try {
        await work();
      } catch (error) {
        if (round !== this.#round) return;
        const isFinal = !this.#task || (error instanceof Refusal && !PASSING_ERRORS.has(error.code));
        if (isFinal) this.#end("error", "bad", error.message);
        else this.#say("warn", error.message);
      }
      if (round === this.#round) this.#setBusy(false);
    }

    async #load() {
      this.#say("", "Loading…");
      const hadFocus = document.activeElement === this;
      this.#task = await this.#call("GET", "task");
      this.#part("prompt").textContent = this.#task.prompt;
      this.#showControls(true);
      this.#showProgress(this.#task.progress);
      this.#say("", "");
      if (hadFocus || this.autofocus) this.#part("record").focus();
    }

    #toggle() {
      this.#step(() => (this.#recording ? this.#send() : this.#record()));
    }

    async #record() {
      const [recording, round] = [new Recording(), this.#round];
      this.#say("", "Waiting for the microphone…");
      await recording.start(
        (peak) => this.#recording === recording && this.#showLevel(peak),
        () => this.#recording === recording && this.#toggle(),
      );
      if (round !== this.#round || !this.isConnected) return recording.close();
      this.#recording = recording;
      this.#showRecording();
      this.#say("", "Recording. Read now.");
    }

    async #send() {
      const recording = this.#recording;
      this.#release();
      this.#say("", "Checking…");
      const format = `?encoding=s16le&sample_rate=${recording.sampleRate}`;
      if (this.#task.kind === "challenge") {
        const { decision, message } = await this.#call("POST", `answer${format}`, recording.toPcm());
        const [tone, headline] = OUTCOMES[decision];
        return this.#end(decision, tone, `${headline} ${message}`);
      }
      const progress = await this.#call("POST", `takes${format}`, recording.toPcm());
      this.#showProgress(progress);
      if (progress.left_out) this.#say("warn", `That one was not kept. ${progress.left_out}`);
      else if (progress.speech_seconds >= progress.advised_seconds) await this.#finish();
      else this.#say("", "Good. Now the next sentence.");
    }

    async #finish() {
      this.#release();
      this.#say("", "Saving your voice…");
      await this.#call("POST", "finish");
      this.#end("enrolled", "good", "Your voice is enrolled.");
    }

    async #call(method, path, body) {
      const round = this.#round;
      const url = new URL(path, new URL(this.getAttribute("api") ?? "v1/recorder/", SERVER));
      const headers = { Authorization: `Bearer ${this.getAttribute("token")}` };
      for (let tries = 1; ; tries++) {
        const response = await fetch(url, { method, headers, body, credentials: "omit" }).catch(
          () => undefined,
        );
        const reply = await response?.json().catch(() => undefined);
        if (round !== this.#round) throw new Error("The token has changed.");
        if (response?.ok) return reply;
        const { code, message } = reply?.error ?? {
          code: "unreachable",
          message: "The voice service cannot be reached. Check your connection, and try again.",
        };
        // A busy service has spent nothing, so the same recording can go again.
        if (code !== "overloaded" || tries === BUSY_TRIES) throw new Refusal(code, message);
        await new Promise((resolve) => setTimeout(resolve, 1000 * tries));
      }
    }

    #end(outcome, tone, message) {
      this.#say(tone, message);
      if (this.#root.activeElement) this.#part("status").focus();
      this.#showControls(false);
      const detail = { kind: this.#task?.kind, outcome };
      this.dispatchEvent(new CustomEvent("tpsv-done", { detail, bubbles: true, composed: true }));
    }

    #release() {
      this.#recording?.close();
      this.#recording = undefined;
      this.#level = 0;
      this.#showLevel(0);
      this.#showRecording();
    }

    #setBusy(isBusy) {
      this.#isBusy = isBusy;
      // Unlike `disabled`, this leaves the keyboard's focus where it is.
      for (const id of ["record", "finish"]) this.#part(id).ariaDisabled = String(isBusy);
    }

    #showControls(areShown) {
      for (const id of ["lead", "prompt", "meter", "buttons"]) this.#part(id).hidden = !areShown;
      this.#showProgress(null);
    }

    #showProgress(progress) {
      this.#part("enrolment").hidden = !progress;
      this.#part("finish").hidden = !progress?.can_finish;
      if (!progress) return;
      const { sentence, speech_seconds: value, advised_seconds: max } = progress;
      this.#part("prompt").textContent = sentence;
      this.#part("amount").textContent = `${Math.floor(value)} of ${max} seconds of speech`;
      Object.assign(this.#part("progress"), { max, value });
    }

    #showRecording() {
      this.#part("record").textContent = this.#recording ? "Stop" : "Record";
      this.#part("record").classList.toggle("live", Boolean(this.#recording));
    }

    #showLevel(peak) {
      this.#level = Math.max(peak, 0.97 * this.#level); // It falls slowly enough to be seen.
      const decibels = 20 * Math.log10(this.#level);
      this.#part("level").value = Math.max(0, 1 - decibels / METER_FLOOR_DB);
    }

    #say(tone, message) {
      Object.assign(this.#part("status"), { className: tone, textContent: message });
    }
  }

  if (!customElements.get("tpsv-recorder")) customElements.define("tpsv-recorder", Recorder);
  if (SCRIPT.dataset.token) {
    const recorder = document.createElement("tpsv-recorder");
    SCRIPT.after(recorder);
    recorder.setAttribute("token", SCRIPT.dataset.token);
  }
})();

// The <tpsv-recorder> element, which ties the machine to its steps, its view and the page.
// pages.py joins it and its imports into /recorder.js as the service starts, with no build step.
import { Api } from "./api.js";
import { HeldForm } from "./form.js";
import { Machine } from "./machine.js";
import { Steps } from "./steps.js";
import { Tabs } from "./tabs.js";
import { View } from "./view.js";
import { Words, siteWords } from "./words.js";

const SCRIPT = document.currentScript;
const SERVER = new URL(".", SCRIPT.src);
const LISTENING = ["starting", "recording"];
const FINAL = ["succeeded", "ended"];

class Recorder extends HTMLElement {
  static observedAttributes = ["token", "words"];
  #view = new View(this.attachShadow({ mode: "open" }), (id) => this.#onButton(id));
  #siteWords = {};
  #token = null;
  #watching;
  #tabs;
  #steps = new Steps();
  #machine = new Machine();

  connectedCallback() {
    this.#follow(this.getAttribute("token"));
    this.#draw();
  }

  disconnectedCallback() {
    this.#follow(null);
  }

  attributeChangedCallback(name, _, value) {
    if (name === "words") this.#siteWords = siteWords(value);
    else if (this.isConnected) this.#follow(value);
    this.#draw();
  }

  /** Drops all that belongs to the last token, and starts on this one. */
  #follow(token) {
    if (token === this.#token) return;
    if (this.#token) this.#machine.send("removed");
    this.#watching?.abort();
    this.#token = token;
    if (!token) return;
    const api = new Api(new URL(this.getAttribute("api") ?? "v1/recorder/", SERVER), token);
    this.#tabs = new Tabs(token, this.hasAttribute("isolated"));
    const steps = (this.#steps = new Steps(api, this.#tabs, {
      workletUrl: new URL("v1/recorder/capture.js", SERVER),
      showPeak: (peak) => this.#view.showPeak(peak),
      redraw: () => this.#draw(),
    }));
    this.#watching = new AbortController();
    const form = new HeldForm(this, this.#watching.signal);
    const onEnter = (state) => form.follow(state, () => this.#onEnter(state));
    const machine = (this.#machine = new Machine(steps, onEnter));
    this.#tabs.watch(this, () => machine.send(steps.overtaken()), this.#watching.signal);
    machine.send("token");
  }

  #onEnter(state) {
    if (!LISTENING.includes(state)) this.#steps.releaseMicrophone();
    this.#draw(this.autofocus && state === "ready");
    const { task, outcome } = this.#steps;
    this.#steps.outcome = undefined;
    const detail = { kind: task?.kind, outcome, final: FINAL.includes(state) };
    if (outcome) this.#tellPage("tpsv-done", { detail });
  }

  #onButton(id) {
    if (id === "restart") this.#restart();
    else if (this.#machine.state === "recording") this.#steps.stop();
    else this.#machine.send(id);
  }

  /** Only the site's backend can give a new token, which it does when its page is loaded. */
  #restart() {
    this.#tabs.forgetEnrolment();
    if (this.#tellPage("tpsv-restart", { cancelable: true })) location.reload();
  }

  #tellPage(type, options) {
    return this.dispatchEvent(new CustomEvent(type, { bubbles: true, composed: true, ...options }));
  }

  #draw(wantsFocus = false) {
    const words = new Words(this.#steps.task?.words, this.#siteWords);
    this.#view.draw(this.#machine.state, this.#steps, words, wantsFocus);
  }
}

if (!customElements.get("tpsv-recorder")) customElements.define("tpsv-recorder", Recorder);
if (SCRIPT.dataset.token) {
  const recorder = document.createElement("tpsv-recorder");
  for (const name of ["words", "isolated", "token"]) {
    if (name in SCRIPT.dataset) recorder.setAttribute(name, SCRIPT.dataset[name]);
  }
  SCRIPT.after(recorder);
}

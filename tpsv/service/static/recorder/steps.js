// What the recorder does in each state. A step gives the event that leads to the next state.
import { Refusal } from "./api.js";
import { Recording } from "./recording.js";
import { nextEvent, sleep } from "./timing.js";

const POLL_SECONDS = 2;
// An answer that is still being scored after the service's deadline has been lost.
const MOST_POLLS = 30;
// The token is of no more use after these.
const FINAL_ERRORS = ["bad_token", "start_again"];
// The same recording would be refused again after these.
const UNUSABLE = ["no_audio", "bad_audio", "bad_sample_rate", "too_large", "too_long"];
const PAST = ["reject", "retry", "expired", "wait_over"];

/** One token's work. The view is drawn from the public fields. */
export class Steps {
  /** The service's latest account of the enrolment or challenge. */
  task;
  /** What to tell the reader: a tone, and keys of words. */
  notice = { keys: [] };
  /** For the page's `tpsv-done` event. */
  outcome;
  waitSeconds = 0;
  #api;
  #tabs;
  #host;
  #recording;
  /** Kept until the service is known to have it. */
  #take;
  #isSaving = false;
  #leftOut;

  /** `host` has the `workletUrl`, and `showPeak` and `redraw` for changes within a state. */
  constructor(api, tabs, host) {
    this.#api = api;
    this.#tabs = tabs;
    this.#host = host;
  }

  async loading(signal) {
    try {
      return await this.checking(signal);
    } catch (error) {
      const isUnlisted = error.code === "unreachable" && (await this.#api.isUnlisted(signal));
      if (isUnlisted) return this.#close("site_not_allowed");
      throw error;
    }
  }

  async renewing(signal) {
    this.#take = undefined;
    this.task = await this.#api.renew(signal);
    // The advice stays beside the new sentence, but the last verdict does not.
    const advice = this.notice.keys.filter((key) => !PAST.includes(key));
    if (this.#isOpen) this.#tell(advice[0] === "new_sentence" ? "warn" : "", ...advice);
    return this.#next();
  }

  async ready(signal) {
    if (this.task.kind !== "challenge") return undefined;
    await sleep(this.task.seconds_left, signal);
    this.#tell("warn", "expired");
    return "expired";
  }

  async starting(signal) {
    const { prompt: shown, phonemes } = this.task;
    const show = (tone, key) => (this.#tell(tone, key), this.#host.redraw());
    const onAsking = () => show("warn", "allow_microphone");
    show("", "starting");
    this.#recording = new Recording();
    const problem = await this.#recording.start(this.#host, phonemes, onAsking, signal);
    signal.throwIfAborted();
    this.#tell("");
    // Nobody should read a sentence that has run out, or that another tab has used.
    this.task = await this.#api.task(signal);
    if (!this.#isOpen || this.task.prompt !== shown) {
      this.#tell("warn", "new_sentence");
      return this.#next();
    }
    if (problem) this.#tell("warn", problem);
    return problem ? "open" : "started";
  }

  async recording(signal) {
    const { take, problem } = await this.#recording.ended;
    signal.throwIfAborted();
    this.#take = take && { ...take, turn: this.task.turn };
    if (problem) this.#tell("warn", problem);
    return take ? "stopped" : "empty";
  }

  /** Whatever comes of the request, it is the task that says what happened. */
  async sending(signal) {
    this.#tell("");
    this.#leftOut = undefined;
    try {
      if (this.task.kind === "enrolment") {
        this.#leftOut = (await this.#api.addTake(this.#take, signal)).left_out_reason;
      } else {
        if (this.#tabs.laterLogin) await this.#api.join(this.#tabs.laterLogin, signal);
        await this.#api.answer(this.#take, signal);
      }
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (UNUSABLE.includes(error.code)) {
        this.#take = undefined;
        this.#tell("warn", "unusable");
      }
    }
    return "sent";
  }

  async saving(signal) {
    this.#isSaving = true;
    await this.#api.finish(signal).catch((error) => {
      if (!(error instanceof Refusal)) throw error;
    });
    return "sent";
  }

  async checking(signal) {
    let task = await this.#api.task(signal);
    for (let polls = 0; task.status === "scoring" && polls < MOST_POLLS; polls++) {
      await sleep(POLL_SECONDS, signal);
      task = await this.#api.task(signal);
    }
    const before = this.task;
    this.task = before ? task : await this.#arrive(task, signal);
    if (this.#tabs.isFormSpent) return this.overtaken();
    if (this.#take && task.status === "open" && task.turn === this.#take.turn) return "unsent";
    if (this.#take) this.#report(before);
    return this.#next();
  }

  async offline(signal) {
    await nextEvent(window, "online", signal);
    return "online";
  }

  async waiting(signal) {
    const end = Date.now() + 1000 * this.task.wait_seconds;
    while ((this.waitSeconds = Math.ceil((end - Date.now()) / 1000)) > 0) {
      this.#host.redraw();
      await sleep(1, signal);
    }
    this.#tell("", "wait_over");
    return "over";
  }

  stop() {
    this.#recording?.stop();
  }

  releaseMicrophone() {
    this.#recording?.close();
    this.#recording = undefined;
  }

  /** The event for an error that a step has thrown. */
  failed(error) {
    if (!(error instanceof Refusal)) reportError(error);
    if (!(error instanceof Refusal) || FINAL_ERRORS.includes(error.code)) {
      return this.#close(error.code === "bad_token" ? "timed_out" : "start_again");
    }
    if (!this.task) this.outcome = "error";
    return "unreachable";
  }

  /** The event for a change in another tab. */
  overtaken() {
    const isSuperseded = this.task?.status === "accepted" && this.#tabs.laterLogin;
    if (!this.#tabs.isFormSpent && !isSuperseded) return undefined;
    this.#tell("warn", this.#tabs.isFormSpent ? "used_elsewhere" : "opened_elsewhere");
    return "closed";
  }

  get #isOpen() {
    return this.task.status === "open" && this.task.seconds_left !== 0;
  }

  async #arrive(task, signal) {
    const earlier = task.kind === "enrolment" && this.#tabs.earlierEnrolment;
    if (earlier) task = await this.#api.join(earlier, signal);
    this.#tabs.announce(task.kind);
    if (task.progress?.takes > 0) this.#tell("", "resumed");
    return task;
  }

  /** Says what became of the take that was sent. */
  #report(before) {
    const { status, verdict, progress } = this.task;
    const noise = this.#take.isNoisy ? ["noisy"] : [];
    this.#take = undefined;
    const isKept = progress?.takes > before.progress?.takes;
    if (isKept) this.#tell(noise.length ? "warn" : "", "kept", ...noise);
    else if (progress) this.#tellWhy("warn", "not_kept", this.#leftOut ?? "not_the_text", noise);
    else if (status === "refused") this.#tellVerdict(noise);
    else if (!verdict) this.#tell("warn", "new_sentence");
  }

  #tellVerdict(noise = []) {
    const { decision, advice } = this.task.verdict;
    if (advice === "second_answer") this.#tell("", advice);
    else this.#tellWhy(decision === "reject" ? "bad" : "warn", decision, advice, noise);
    this.outcome = decision;
  }

  /** The service names noise only when it is sure, but noise also makes words and voices fail. */
  #tellWhy(tone, headline, advice, noise) {
    const isVague = advice === "no_match" || advice === "not_the_text";
    this.#tell(tone, headline, advice, ...(isVague ? noise : []));
  }

  /** The event that the task calls for. */
  #next() {
    const { kind, status, progress, failure, wait_seconds } = this.task;
    if (status === "accepted" || status === "enrolled") {
      this.outcome = kind === "challenge" ? "accept" : "enrolled";
      this.#tell("good", this.outcome);
      return "succeeded";
    }
    if (kind === "enrolment") return failure ? this.#close(failure) : this.#nextTake(progress);
    if (this.#isOpen) return "open";
    if (status === "refused" && !this.notice.keys.length) this.#tellVerdict();
    if (wait_seconds) return "wait";
    return status === "refused" ? "refused" : "stale";
  }

  #nextTake({ speech_seconds, advised_seconds, can_finish }) {
    const [hasFailedToSave, isLast] = [this.#isSaving, this.task.turns_left === 0];
    this.#isSaving = false;
    if (isLast && !can_finish) return this.#close("start_again");
    if (hasFailedToSave) this.#tell("warn", "not_saved");
    return !hasFailedToSave && (isLast || speech_seconds >= advised_seconds) ? "enough" : "open";
  }

  #close(key) {
    this.#tell("bad", key);
    this.outcome = "error";
    return "closed";
  }

  #tell(tone, ...keys) {
    this.notice = { tone, keys };
  }
}

// The calls to the service. Every one has a deadline.
import { sleep } from "./timing.js";

export const MAX_READ_SECONDS = 10;
export const MAX_SEND_SECONDS = 30;
const BUSY_TRIES = 3;

/** `code` is the service's, or `unreachable` if no reply of its own came in time. */
export class Refusal extends Error {
  constructor(code) {
    super(code);
    this.code = code;
  }
}

export class Api {
  #base;
  #headers;

  constructor(base, token) {
    this.#base = base;
    this.#headers = { Authorization: `Bearer ${token}` };
  }

  task(signal) {
    return this.#call("task", MAX_READ_SECONDS, { method: "GET", signal });
  }

  /** A browser hides why a call failed. Any site may ask this, in a request with no preflight. */
  async isUnlisted(signal) {
    const request = { method: "GET", headers: {}, signal };
    const reply = await this.#fetch("origin", MAX_READ_SECONDS, request).catch(() => ({}));
    signal.throwIfAborted();
    return reply.is_listed === false;
  }

  renew(signal) {
    return this.#call("renew", MAX_READ_SECONDS, { signal });
  }

  join(token, signal) {
    const body = new Blob([JSON.stringify({ token })], { type: "application/json" });
    return this.#call("join", MAX_READ_SECONDS, { body, signal });
  }

  answer(take, signal) {
    return this.#upload("answer", take, {}, signal);
  }

  /** With its `turn`, a take that is sent twice cannot be taken for the next sentence. */
  addTake(take, signal) {
    return this.#upload("takes", take, { turn: take.turn }, signal);
  }

  finish(signal) {
    return this.#call("finish", MAX_SEND_SECONDS, { signal });
  }

  #upload(path, { pcm, sampleRate }, more, signal) {
    const query = new URLSearchParams({ encoding: "s16le", sample_rate: sampleRate, ...more });
    return this.#call(`${path}?${query}`, MAX_SEND_SECONDS, { body: pcm, signal });
  }

  async #call(path, seconds, request) {
    for (let tries = 1; ; tries++) {
      const reply = await this.#fetch(path, seconds, request).catch(() => ({ error: {} }));
      request.signal.throwIfAborted();
      if (!reply.error) return reply;
      const { code = "unreachable" } = reply.error;
      // A busy service has spent nothing, so the same request can go again.
      if (code !== "overloaded" || tries === BUSY_TRIES) throw new Refusal(code);
      await sleep(tries, request.signal);
    }
  }

  async #fetch(path, seconds, { method = "POST", headers = this.#headers, body, signal }) {
    const deadline = new AbortController();
    const giveUp = () => deadline.abort();
    sleep(seconds, signal).then(giveUp, giveUp);
    const response = await fetch(new URL(path, this.#base), {
      method,
      body,
      headers,
      credentials: "omit",
      signal: deadline.signal,
    });
    const reply = response.status === 204 ? {} : await response.json();
    return response.ok ? reply : { error: reply.error ?? {} };
  }
}

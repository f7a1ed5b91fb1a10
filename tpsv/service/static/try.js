// Does for the visitor what an integrator's backend would: gets each token for the recorder.
"use strict";

const STEPS = {
  enrolment: ["1. Enrol", "Teach it your voice by reading a few sentences. It takes a minute."],
  challenge: [
    "2. Verify",
    "This is a login. Afterwards, try to fool it: say other words, or let someone else read.",
  ],
};
const OFFLINE = "Your browser is offline. Nothing is lost: connect it, and try again.";
const UNREACHABLE =
  "The service did not answer. If tpsv serve is still running, nothing is lost: try again.";
const DEADLINE_MS = 15_000;

const recorder = document.querySelector("tpsv-recorder");
const part = (id) => document.getElementById(id);
let challengeId;

async function ask(what, secret = localStorage.tpsvSession) {
  const headers = { Authorization: `Bearer ${secret}` };
  const request = { method: "POST", headers, signal: AbortSignal.timeout(DEADLINE_MS) };
  const reply = await fetch(`try/${what}`, request)
    .then((response) => response.json())
    .catch(() => ({ error: { message: navigator.onLine ? UNREACHABLE : OFFLINE } }));
  if (reply.error) throw Object.assign(new Error(), reply.error);
  return reply;
}

async function start(kind) {
  const language = kind === "enrolment" && part("language").value;
  const { enrolled, model } = await ask("visitor");
  const { id, token } = await ask(language ? `${kind}?language=${language}` : kind);
  challengeId = id;
  part("model").textContent = `The model is ${model}.`;
  part("choice").hidden = !language;
  sessionStorage.step = kind;
  [part("step").textContent, part("hint").textContent] = STEPS[kind];
  part("verify").hidden = part("result").hidden = true;
  part("enrol").hidden = kind !== "challenge";
  part("keep").hidden = !enrolled || kind !== "enrolment";
  recorder.hidden = false;
  recorder.setAttribute("token", token);
}

async function showResult() {
  const { result } = await ask(`result?id=${challengeId}`);
  const fields = { decision: result.decision, reason: result.reason };
  for (const gate of ["speaker", "text", "clone"]) {
    const [score, least] = [result[`${gate}_score`], result[`${gate}_threshold`]];
    if (score !== null) fields[`${gate}_score`] = `${score.toFixed(1)} (needs ${least.toFixed(1)})`;
  }
  const cell = (textContent, at) =>
    Object.assign(document.createElement(at % 2 ? "dd" : "dt"), { textContent });
  part("fields").replaceChildren(...Object.entries(fields).flat().map(cell));
  part("result").hidden = false;
}

/** Each is named in its own words. A trained model has a language of its own, and offers none. */
function offer(codes, chosen) {
  const name = (code) => new Intl.DisplayNames(code, { type: "language" }).of(code);
  part("language").replaceChildren(...codes.map((code) => new Option(name(code), code)));
  part("language").value = chosen;
}

/** The link's code is needed only by a browser that has no session with this service yet. */
async function arrive() {
  const code = location.hash.slice(1);
  const { enrolled, language, languages } = await ask("visitor").catch(async (error) => {
    if (error.code !== "bad_link" || !code) throw error;
    localStorage.tpsvSession = (await ask("session", code)).token;
    return ask("visitor");
  });
  history.replaceState(null, "", location.pathname);
  offer(languages, sessionStorage.language ?? language);
  await start(enrolled && sessionStorage.step !== "enrolment" ? "challenge" : "enrolment");
}

/** Shows what goes wrong, with a button to try the same again where that could help. */
async function attempt(action) {
  part("problem").textContent = "";
  part("retry").hidden = true;
  try {
    await action();
  } catch (error) {
    part("problem").textContent = error.message;
    part("retry").hidden = error.code === "bad_link";
    part("retry").onclick = () => attempt(action);
  }
}

recorder.addEventListener("tpsv-done", ({ detail: { kind, outcome, final } }) => {
  if (outcome === "error") return;
  sessionStorage.step = "challenge";
  part("verify").textContent = kind === "challenge" ? "Verify again" : "Verify";
  part("verify").hidden = !final;
  part("enrol").hidden = false;
  part("keep").hidden = part("choice").hidden = true;
  if (kind === "challenge") showResult().catch(() => (part("result").hidden = true));
  if (final) part("verify").focus();
  else ask("visitor").catch(() => {}); // At worst the recorder will tell of a wait.
});
recorder.addEventListener("tpsv-restart", (event) => {
  event.preventDefault();
  attempt(arrive);
});
part("verify").onclick = part("keep").onclick = () => attempt(() => start("challenge"));
part("enrol").onclick = () => attempt(() => start("enrolment"));
part("language").onchange = ({ target }) => {
  sessionStorage.language = target.value;
  attempt(() => start("enrolment"));
};
// The focus moves on by itself, so a held key would press one button after another.
addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault();
});
// A new link pasted into this tab changes only the fragment, which reloads nothing.
addEventListener("hashchange", () => attempt(arrive));
attempt(arrive);

// Does for the visitor what an integrator's backend would: gets each token for the recorder.
"use strict";

const STEPS = {
  enrolment: ["1. Enrol", "Read a few sentences in your usual voice. It takes about a minute."],
  challenge: [
    "2. Verify",
    "Each sentence is new. Afterwards, try other words, or let someone else read.",
  ],
};
const OFFLINE = "Your browser is offline. Nothing is lost: connect it, and try again.";
const UNREACHABLE =
  "The service did not answer. If tpsv serve is still running, nothing is lost: try again.";
const DEADLINE_MS = 15_000;

const recorder = document.querySelector("tpsv-recorder");
const part = (id) => document.getElementById(id);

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
  const { token } = await ask(language ? `${kind}?language=${language}` : kind);
  part("choice").hidden = !language;
  sessionStorage.step = kind;
  [part("step").textContent, part("hint").textContent] = STEPS[kind];
  part("next").hidden = true;
  recorder.hidden = false;
  recorder.setAttribute("token", token);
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
  part("next").hidden = false;
  part("choice").hidden = true;
  if (final) part("verify").focus();
  else ask("visitor").catch(() => {}); // At worst the recorder will tell of a wait.
});
recorder.addEventListener("tpsv-restart", (event) => {
  event.preventDefault();
  attempt(arrive);
});
part("verify").onclick = () => attempt(() => start("challenge"));
part("enrol").onclick = () => attempt(() => start("enrolment"));
part("language").onchange = ({ target }) => {
  sessionStorage.language = target.value;
  attempt(() => start("enrolment"));
};
// A new link pasted into this tab changes only the fragment, which reloads nothing.
addEventListener("hashchange", () => attempt(arrive));
attempt(arrive);

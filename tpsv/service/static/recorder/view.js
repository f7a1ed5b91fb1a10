// Draws a state. It decides nothing.
import STYLE from "./style.css";

const METER_FLOOR_DB = -60;

/** For each state: the keys of its buttons and of its own message, and whether it has a sentence. */
const LOOKS = {
  idle: {},
  loading: { says: "loading" },
  renewing: { press: "try_again", isBusy: true, says: "loading" },
  ready: { press: "record", other: "finish", hasPrompt: true },
  starting: { press: "record", other: "finish", hasPrompt: true, isBusy: true },
  recording: { press: "stop", hasPrompt: true, says: "recording" },
  sending: { press: "record", other: "finish", hasPrompt: true, isBusy: true, says: "checking" },
  checking: { press: "record", other: "finish", hasPrompt: true, isBusy: true, says: "checking" },
  saving: { press: "record", other: "finish", hasPrompt: true, isBusy: true, says: "saving" },
  unsent: { press: "send_again", other: "record_again", says: "unsent", tone: "warn" },
  offline: { press: "try_again", says: "unreachable", tone: "warn" },
  refused: { press: "try_again" },
  waiting: { press: "try_again", isBusy: true, says: "wait", tone: "warn" },
  succeeded: {},
  ended: { restart: "restart" },
};

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export class View {
  #root;
  #peak = 0;

  constructor(root, onButton) {
    this.#root = root;
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLE);
    root.adoptedStyleSheets = [sheet];
    // A held key's repeats, or a double click's second click, would press the next state's button.
    root.addEventListener("keydown", (event) => {
      if (event.repeat && event.key === "Enter") event.preventDefault();
    });
    const button = (id) =>
      element("button", { id, type: "button", onclick: ({ detail }) => detail > 1 || onButton(id) });
    root.append(
      element("section", { id: "frame" },
        element("p", { id: "lead" }),
        // Its own letters set its direction. Digits have none, and run from the left on any page.
        element("p", { id: "prompt", dir: "auto", ariaLive: "polite", translate: false }),
        element("label", { id: "meter" }, element("span", { id: "caption" }),
          element("meter", { id: "level", max: 1, high: 0.98, optimum: 0.5 })),
        element("label", { id: "enrolment" }, element("span", { id: "amount" }),
          element("progress", { id: "progress" })),
        element("div", { id: "buttons" }, button("press"), button("other"), button("restart")),
        element("p", { id: "status", role: "status", tabIndex: -1 })),
    );
  }

  draw(state, steps, words, wantsFocus) {
    const look = LOOKS[state];
    const hadFocus = wantsFocus || this.#root.activeElement;
    const frame = { lang: words.get("lang"), dir: words.get("dir"), ariaLabel: words.get("title") };
    Object.assign(this.#part("frame"), frame).dataset.state = state;
    this.#drawPrompt(look.hasPrompt ? steps.task : undefined, words);
    this.#drawButtons(state, look, steps, words);
    this.#drawStatus(state, look, steps, words);
    if (state !== "recording") this.showPeak((this.#peak = 0));
    if (hadFocus) this.#keepFocus();
  }

  showPeak(peak) {
    this.#peak = Math.max(peak, 0.97 * this.#peak); // It falls slowly enough to be seen.
    this.#part("level").value = Math.max(0, 1 - (20 * Math.log10(this.#peak)) / METER_FLOOR_DB);
  }

  #drawPrompt(task, words) {
    const { prompt, language, progress } = task ?? {};
    this.#show("lead", prompt && words.get("lead"));
    this.#show("prompt", prompt);
    // A trained model's language has no code, so the page's own `lang` stands for it.
    this.#part("prompt").lang = language ?? this.#root.host.closest("[lang]")?.lang ?? "";
    this.#show("caption", words.get("level"));
    this.#part("meter").hidden = !prompt;
    this.#part("enrolment").hidden = !progress;
    if (!progress) return;
    const { speech_seconds: value, advised_seconds: max } = progress;
    this.#show("amount", words.get("amount", { seconds: Math.floor(value), total: max }));
    Object.assign(this.#part("progress"), { max, value });
  }

  #drawButtons(state, look, { task, notice }, words) {
    const keys = { press: look.press, other: look.other, restart: look.restart };
    if (keys.other === "finish" && !task?.progress?.can_finish) keys.other = undefined;
    if (state === "refused" && notice.keys[0] === "second_answer") keys.press = "next_sentence";
    if (state === "ready" && notice.keys[0] === "resumed") keys.restart = "restart";
    for (const [id, key] of Object.entries(keys)) {
      this.#show(id, words.get(key));
      // Unlike `disabled`, this leaves the keyboard's focus where it is.
      this.#part(id).ariaDisabled = String(Boolean(look.isBusy));
    }
    this.#part("buttons").hidden = !Object.values(keys).some(Boolean);
  }

  #drawStatus(state, { says, tone }, { notice, waitSeconds }, words) {
    const own = says === "unreachable" && !navigator.onLine ? "offline" : says;
    const verdict = state === "waiting" ? notice.keys.filter((key) => key === "reject") : [];
    const shown = own ? { tone, keys: [...verdict, own] } : notice;
    const places = { when: words.when(waitSeconds), origin: location.origin };
    const status = this.#part("status");
    // A screen reader says the wait once, and not at every second.
    const isCounting = state === "waiting" && status.dataset.state === state;
    Object.assign(status, { className: shown.tone ?? "", ariaLive: isCounting ? "off" : "polite" });
    status.dataset.state = state;
    this.#setText(status, shown.keys.map((key) => words.get(key, places)).join(" "));
  }

  #keepFocus() {
    const active = this.#root.activeElement;
    if (active && !active.hidden && active.id !== "status") return;
    ["press", "restart", "status"].map((id) => this.#part(id)).find((part) => !part.hidden).focus();
  }

  #show(id, text) {
    this.#part(id).hidden = !text;
    this.#setText(this.#part(id), text ?? "");
  }

  /** A live region would announce the same text again. */
  #setText(part, text) {
    if (part.textContent !== text) part.textContent = text;
  }

  #part(id) {
    return this.#root.getElementById(id);
  }
}

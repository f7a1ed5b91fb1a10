// A form that is sent while a recording is being checked would find no result, and lose it.

const CHECKING = ["sending", "checking", "saving"];

/** Holds back the form around the element until the check ends, and sends it if that went well. */
export class HeldForm {
  #state;
  #held;

  constructor(element, signal) {
    // It runs first, so that the page's own handlers see only a form that is really sent.
    addEventListener("submit", (event) => {
      if (!event.target.contains(element)) return;
      this.#held = undefined;
      if (!CHECKING.includes(this.#state)) return;
      event.preventDefault();
      event.stopImmediatePropagation();
      this.#held = { form: event.target, button: event.submitter };
    }, { signal, capture: true });
  }

  /** `tellPage` may send the form itself, which is then not sent again. */
  follow(state, tellPage) {
    this.#state = state;
    tellPage();
    if (CHECKING.includes(state)) return;
    const { form, button } = this.#held ?? {};
    this.#held = undefined;
    if (state === "succeeded") form?.requestSubmit(button?.isConnected ? button : null);
  }
}

// The recorder's words: the site's own, over those of the task's language, over English.
import ENGLISH from "./words.json";

const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];

/** A site's mistake is reported in the console, and leaves the recorder usable without them. */
export function siteWords(json) {
  try {
    const own = JSON.parse(json ?? "{}");
    Intl.getCanonicalLocales(own.lang); // It throws if this names no language.
    const unknown = Object.keys(own).filter((key) => !(key in ENGLISH));
    if (unknown.length) console.warn(`tpsv: the recorder has no words called ${unknown}.`);
    return own;
  } catch (error) {
    console.error(`tpsv: the recorder's words must be a JSON object of texts. ${error}`);
    return {};
  }
}

export class Words {
  #words;

  constructor(translated, own) {
    this.#words = { ...ENGLISH, ...translated, ...own };
  }

  /** Fills in the text's `{name}` places. */
  get(key, values = {}) {
    return String(this.#words[key] ?? "").replace(/\{(\w+)\}/g, (all, name) => values[name] ?? all);
  }

  /** Such as "in 2 minutes", rounded up so that it never promises too soon. */
  when(seconds) {
    const [unit, size] = UNITS.find(([, size]) => seconds > 1.5 * size) ?? ["second", 1];
    return new Intl.RelativeTimeFormat(this.#words.lang).format(Math.ceil(seconds / size), unit);
  }
}

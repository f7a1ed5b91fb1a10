// Tells from a recording's loudness when its sentence is finished.

export const MAX_SECONDS = 30;
export const MAX_SILENT_SECONDS = 10;

const FRAME_SECONDS = 0.02;
const SPEECH_BAND_HERTZ = [250, 3500];
const DIGITAL_SILENCE_DB = -100;
// The speech's level is that of its loudest fifth of a second, which no click can fill.
const LOUD_FRAMES = 10;
const LASTING_FRAMES = 4;
const ABOVE_NOISE_DB = 6;
// Talk in the background that is fainter than this does not keep the recording going.
const SPEECH_RANGE_DB = 20;
const LEAST_SPEECH_SECONDS = 0.4;
// A reader who has spoken for less than this may be in the middle, and gets the longer pause.
const SECONDS_PER_PHONEME = 0.05;
const FINAL_PAUSE_SECONDS = 1.5;
const LONGEST_PAUSE_SECONDS = 3;

export class Endpointer {
  /** Decibels from the loud speech down to the pauses. */
  snr = 0;
  hasSpeech = false;
  #expectedSeconds;
  #frameLength;
  #smoothing;
  #levels = [];
  #filter = { bass: 0, band: 0, energy: 0, count: 0 };

  constructor(rate, phonemes) {
    this.#expectedSeconds = SECONDS_PER_PHONEME * phonemes;
    this.#frameLength = Math.round(rate * FRAME_SECONDS);
    this.#smoothing = SPEECH_BAND_HERTZ.map((hertz) => 1 - Math.exp((-2 * Math.PI * hertz) / rate));
  }

  /** Whether the recording should end now. */
  add(samples) {
    const filter = this.#filter;
    const [low, high] = this.#smoothing;
    for (const sample of samples) {
      filter.bass += low * (sample - filter.bass);
      filter.band += high * (sample - filter.bass - filter.band);
      filter.energy += filter.band ** 2;
      if (++filter.count < this.#frameLength) continue;
      this.#levels.push(10 * Math.log10(filter.energy / filter.count));
      filter.energy = filter.count = 0;
      if (this.#isOver()) return true;
    }
    return false;
  }

  #isOver() {
    const seconds = this.#levels.length * FRAME_SECONDS;
    const { spoken, pause } = this.#speech();
    this.hasSpeech = spoken >= LEAST_SPEECH_SECONDS;
    if (!this.hasSpeech) return seconds >= MAX_SILENT_SECONDS;
    const allowed = spoken >= this.#expectedSeconds ? FINAL_PAUSE_SECONDS : LONGEST_PAUSE_SECONDS;
    return pause >= allowed || seconds >= MAX_SECONDS;
  }

  /** Judges the whole recording again, since only the voice shows what was background before it. */
  #speech() {
    const sorted = Float32Array.from(this.#levels.filter((db) => db > DIGITAL_SILENCE_DB)).sort();
    if (sorted.length < LOUD_FRAMES) return { spoken: 0, pause: 0 };
    const [noise, loud] = [sorted[Math.floor(sorted.length / 10)], sorted.at(-LOUD_FRAMES)];
    this.snr = loud - noise;
    const threshold = Math.max(noise + ABOVE_NOISE_DB, loud - SPEECH_RANGE_DB);
    let [spoken, run, pause] = [0, 0, 0];
    for (const level of this.#levels) {
      run = level > threshold ? run + 1 : 0;
      if (run >= LASTING_FRAMES) spoken += run === LASTING_FRAMES ? run : 1;
      pause = run >= LASTING_FRAMES ? 0 : pause + 1;
    }
    return { spoken: spoken * FRAME_SECONDS, pause: (pause - run) * FRAME_SECONDS };
  }
}

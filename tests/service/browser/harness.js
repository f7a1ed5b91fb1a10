// Runs in each page before its own scripts. It puts the clock and the microphone in the test's
// hands, so that nothing depends on how fast the machine is.
(() => {
  const timers = new Map();
  let [now, count] = [Date.now(), 0];
  Date.now = () => now;
  const soon = setTimeout; // axe yields between its rules in this way.
  window.setTimeout = (run, delay) =>
    delay ? (timers.set(++count, [now + delay, run]), count) : void soon(run);
  window.clearTimeout = (id) => timers.delete(id);
  window.passTime = (seconds) => {
    now += 1000 * seconds;
    for (const [id, [due, run]] of [...timers]) if (due <= now && timers.delete(id)) run();
  };

  window.outcomes = [];
  addEventListener("tpsv-done", ({ detail }) => outcomes.push(detail));
  window.part = (id) => document.querySelector("tpsv-recorder")?.shadowRoot.getElementById(id);

  if (!navigator.mediaDevices) return;
  const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
  navigator.mediaDevices.getUserMedia = async (wish) => {
    await window.permission; // A test may set it to a promise.
    const stream = await open(wish);
    window.track = stream.getAudioTracks()[0];
    return stream;
  };

  // Unless `isLive` is set, the recorder hears only what `speak` gives it.
  let capture;
  window.AudioWorkletNode = class extends AudioWorkletNode {
    constructor(...given) {
      super(...given);
      capture = this;
      if (!window.isLive) Object.defineProperty(this, "port", { value: {} });
    }
  };
  const decode = (base64) =>
    capture.context.decodeAudioData(Uint8Array.from(atob(base64), (c) => c.charCodeAt()).buffer);

  /** All at once. Gives the seconds that were taken before the microphone was closed. */
  window.speak = async (base64) => {
    const sound = await decode(base64);
    const samples = sound.getChannelData(0);
    let at = 0;
    while (at < samples.length && track.readyState === "live") {
      capture.port.onmessage({ data: samples.slice(at, (at += 1024)) });
    }
    return at / sound.sampleRate;
  };
})();

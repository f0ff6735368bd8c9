// Plays notes from each key's partials, in step with an external clock.

import { data, HIGHEST_PITCH, LOWEST_PITCH } from "page/data.js";
import { getVelocity } from "page/editing/items.js";
import { clamp } from "page/numbers.js";

/** @import { Strike } from "page/editing/items.js" */
/** @import { NoteList } from "page/editing/sequence.js" */

const LOOK_AHEAD_SEC = 0.25; // A scheduled note no longer follows corrections of the drift.
const HIDDEN_LOOK_AHEAD_SEC = 1.2; // Timers in a hidden tab may fire only once per second.
const MAX_DRIFT_SEC = 0.08; // Beyond this, the scheduled notes are replaced.
const DRIFT_CORRECTION = 0.1; // The fraction of the drift removed in each update.
const ATTACK_SEC = 0.004;
const DAMPING_SEC = 0.03; // A time constant.
const SUSTAIN_LEVEL = 0.12; // A held note never decays below this, so that it can be checked.
const AUDITION_SEC = 0.4;
// In Firefox 153 on PulseAudio, reading `outputLatency` can deadlock the tab.
const FIXED_LATENCY_SEC = navigator.userAgent.includes("Firefox") ? 0.035 : null;

export class Synthesizer {
  context = new AudioContext();
  #output = new DynamicsCompressorNode(this.context);
  #bus = this.#createBus();
  /** @type {Set<OscillatorNode>} */
  #voices = new Set();
  /** @type {PeriodicWave[]} */
  #waves = [];
  /** @type {{offsetSec: number, untilSec: number} | null} Context time is offset + time / rate. */
  #schedule = null;

  constructor() {
    this.#output.connect(this.context.destination);
  }

  /**
   * Schedules the notes that are due. The first call after `stop` includes those already sounding.
   * @param {NoteList} notes
   * @param {number} timeSec The time in the piece that is being heard.
   * @param {number} endSec Nothing sounds after this time in the piece.
   * @param {number} rate
   */
  update(notes, timeSec, endSec, rate) {
    const { context } = this;
    if (context.state !== "running") return;
    // Safari has no `outputLatency` before 18.4.
    const latencySec = FIXED_LATENCY_SEC ?? context.outputLatency ?? context.baseLatency;
    const offsetSec = context.currentTime - latencySec - timeSec / rate;
    const driftSec = offsetSec - (this.#schedule?.offsetSec ?? offsetSec);
    if (Math.abs(driftSec) > MAX_DRIFT_SEC) this.stop();
    const lookAheadSec = document.hidden ? HIDDEN_LOOK_AHEAD_SEC : LOOK_AHEAD_SEC;
    const untilSec = Math.min(timeSec + lookAheadSec * rate, endSec);
    const previous = this.#schedule;
    const dueNotes = previous
      ? notes.findOnsets(previous.untilSec, untilSec)
      : notes.findSounding(timeSec, untilSec);
    this.#schedule = {
      offsetSec: previous ? previous.offsetSec + DRIFT_CORRECTION * driftSec : offsetSec,
      untilSec: Math.max(untilSec, previous?.untilSec ?? 0),
    };
    for (const note of dueNotes) {
      const durationSec = Math.min(note.sounding_sec, endSec - note.onset_sec) / rate;
      this.#startVoice(note, this.#schedule.offsetSec + note.onset_sec / rate, durationSec, rate);
    }
  }

  /** @param {Strike} note */
  audition(note) {
    this.stop();
    this.#startVoice(note, this.context.currentTime, AUDITION_SEC, 1);
  }

  /** Fades out the sounding notes, and cancels the scheduled ones. */
  stop() {
    const now = this.context.currentTime;
    this.#schedule = null;
    if (!this.#voices.size) return;
    this.#bus.gain.setTargetAtTime(0, now, ATTACK_SEC);
    for (const voice of this.#voices) voice.stop(now + DAMPING_SEC);
    this.#voices.clear();
    this.#bus = this.#createBus();
  }

  #createBus() {
    const bus = new GainNode(this.context);
    bus.connect(this.#output);
    return bus;
  }

  /**
   * @param {Strike} note
   * @param {number} onsetTime In context time. If it has passed, the note starts partly decayed.
   * @param {number} durationSec In context time.
   * @param {number} rate
   */
  #startVoice(note, onsetTime, durationSec, rate) {
    const { context } = this;
    const startTime = Math.max(onsetTime, context.currentTime);
    const stopTime = Math.max(onsetTime + durationSec, startTime + 2 * ATTACK_SEC);
    const decaySec = (0.6 * 2 ** ((60 - note.pitch) / 20)) / rate;
    const peak = 0.3 * (getVelocity(note) / 127) ** 1.7;
    const decay = Math.exp((onsetTime - startTime) / decaySec);
    const envelope = new GainNode(context, { gain: 0 });
    envelope.gain
      .setValueAtTime(0, startTime)
      .linearRampToValueAtTime(peak * Math.max(decay, SUSTAIN_LEVEL), startTime + ATTACK_SEC)
      .setTargetAtTime(peak * SUSTAIN_LEVEL, startTime + ATTACK_SEC, decaySec)
      .setTargetAtTime(0, stopTime, DAMPING_SEC);
    const key = clamp(note.pitch, LOWEST_PITCH, HIGHEST_PITCH) - LOWEST_PITCH;
    this.#waves[key] ??= new PeriodicWave(context, { imag: [0, ...data.partials[key]] });
    const frequency = data.tuningHz * 2 ** ((note.pitch - 69) / 12);
    const voice = new OscillatorNode(context, { frequency, periodicWave: this.#waves[key] });
    voice.connect(envelope).connect(this.#bus);
    voice.start(startTime);
    voice.stop(stopTime + 8 * DAMPING_SEC);
    voice.onended = () => this.#voices.delete(voice);
    this.#voices.add(voice);
  }
}

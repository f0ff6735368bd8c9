// The loudness of each key over time: its rows of H, on one scale for the whole recording.

import { data, decompress, HIGHEST_PITCH, LOWEST_PITCH } from "page/data.js";
import { loadActivations } from "page/host/content.js";

/** @import { EvidenceData } from "page/data.js" */

const KEY_COUNT = HIGHEST_PITCH - LOWEST_PITCH + 1;
const ATTACK_SEC = 0.12; // The length of the spectrogram's window.
const REFERENCE_QUANTILE = 0.95; // The note at this quantile has a loudness of 1.

export class Loudness {
  #bytes;
  #evidence;
  #reference = 1;

  /** @param {EvidenceData} evidence */
  static async load(evidence) {
    const compressed = await loadActivations();
    return compressed.size ? new Loudness(await decompress(compressed), evidence) : undefined;
  }

  /**
   * @param {Uint8Array} bytes (frames, keys), proportional to the square root of the activation.
   * @param {EvidenceData} evidence
   */
  constructor(bytes, evidence) {
    this.#bytes = bytes;
    this.#evidence = evidence;
    const { pitch, onset_sec } = data.notes;
    const peaks = Float32Array.from(pitch, (x, index) => this.getPeak(x, onset_sec[index])).sort();
    this.#reference = peaks[Math.floor(REFERENCE_QUANTILE * peaks.length)] || 255 ** 2;
  }

  /**
   * Returns the time and the loudness of each frame from `startSec` to `endSec`.
   * @param {number} pitch
   * @param {number} startSec
   * @param {number} endSec
   */
  getCurve(pitch, startSec, endSec) {
    const { firstFrameSec, frameRate } = this.#evidence;
    const curve = [];
    let frame = Math.ceil((startSec - firstFrameSec) * frameRate);
    for (; firstFrameSec + frame / frameRate <= endSec; frame++) {
      const byte = this.#bytes[frame * KEY_COUNT + pitch - LOWEST_PITCH] ?? 0;
      curve.push({
        timeSec: firstFrameSec + frame / frameRate,
        level: byte ** 2 / this.#reference,
      });
    }
    return curve;
  }

  /**
   * Returns the highest loudness of an attack at `onsetSec`.
   * @param {number} pitch
   * @param {number} onsetSec
   */
  getPeak(pitch, onsetSec) {
    return Math.max(...this.getCurve(pitch, onsetSec, onsetSec + ATTACK_SEC).map((x) => x.level));
  }

  /**
   * Returns the mean loudness just before an attack at `onsetSec`.
   * @param {number} pitch
   * @param {number} onsetSec
   */
  getBaseline(pitch, onsetSec) {
    const curve = this.getCurve(pitch, onsetSec - 1.5 * ATTACK_SEC, onsetSec - ATTACK_SEC / 2);
    return curve.reduce((sum, { level }) => sum + level, 0) / curve.length;
  }
}

// The data that Python gives to the page. Table columns have their names in the JSON format.

/**
 * @typedef {Record<string, number[]>} Columns
 *
 * @typedef {PerformanceData & Annotations} PageData
 *
 * @typedef {object} PerformanceData
 * @property {string} id A hash of the title, the notes and the pedal.
 * @property {number} startSec
 * @property {number} endSec
 * @property {number | null} audioStartSec The time at which the audio starts. Null without one.
 * @property {number} tuningHz
 * @property {number} doubtfulConfidence A note with a lower confidence is doubtful.
 * @property {Columns} notes
 * @property {Columns} rejectedNotes
 * @property {Columns} pedal
 * @property {FileData} files
 * @property {EvidenceData | null} evidence Null unless the notes are a transcription's.
 * @property {number[][]} partials The amplitudes of each key's partials.
 * @property {ChartData[]} charts
 *
 * @typedef {object} Annotations In the app, they are replaced after each edit.
 * @property {Record<number, string>} names By note id. Without one, that of `keys` applies.
 * @property {Record<number, string>} locations The bar and beat, by note id.
 * @property {KeyData[]} keys
 * @property {Bar[]} bars In performed order.
 * @property {number[]} beatsSec
 * @property {Mistake[]} mistakes In order of time.
 * @property {string | null} mistakeSummary Null without a score.
 *
 * @typedef {object} KeyData
 * @property {number} startSec
 * @property {string[]} names The name of each pitch.
 * @property {number[]} scale The pitch classes that need no accidental.
 *
 * @typedef {object} Bar
 * @property {number} startSec The bar line.
 * @property {number} attackSec The earliest onset of its first chord, and at most `startSec`.
 * @property {number} number
 * @property {string} label
 *
 * @typedef {object} FileData
 * @property {string} stem
 * @property {number[]} channels The MIDI channel of each note, while the pedal is unedited.
 *
 * @typedef {object} Mistake
 * @property {"wrong" | "missed" | "extra" | "rhythm" | "stop" | "restart"} type
 * @property {number} timeSec
 * @property {number} endSec Later than `timeSec` for a stop and a rhythm mistake.
 * @property {number | null} scorePitch
 * @property {number | null} playedPitch
 * @property {number | null} noteId The performed note.
 * @property {boolean} isConfident
 * @property {string} location
 * @property {string} text
 *
 * @typedef {object} EvidenceData
 * @property {number} thresholdConfidence
 * @property {number} firstFrameSec With `frameRate`, the time axis of the activations.
 * @property {number} frameRate
 * @property {number[]} bandsHz
 * @property {number[][]} templates Each key's spectrum over `bandsHz`, from 0 to 100.
 *
 * @typedef {object} ChartData
 * @property {string} title
 * @property {string} unit
 * @property {"line" | "bars" | "dots"} kind
 * @property {"bar" | "time" | "pitch" | "class"} axis For "bar", `x` indexes `bars`.
 * @property {number[]} x
 * @property {(number | null)[]} y
 * @property {string[]} [xLabels] The name of each value of `x`.
 * @property {string[]} [yLabels] The name of each value of `y`.
 * @property {boolean} [isLog]
 */

import { loadData } from "page/host/content.js";

export const LOWEST_PITCH = 21;
export const HIGHEST_PITCH = 108;

export const data = await loadData();

/** @param {Blob} blob A zlib stream. */
export async function decompress(blob) {
  const response = new Response(blob.stream().pipeThrough(new DecompressionStream("deflate")));
  return new Uint8Array(await response.arrayBuffer());
}

/** @param {Columns} columns */
export function columnsToRows(columns) {
  const names = Object.keys(columns);
  return columns[names[0]].map((_, index) => {
    /** @type {Record<string, number>} */
    const row = {};
    for (const name of names) row[name] = columns[name][index];
    return row;
  });
}

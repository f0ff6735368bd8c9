// The data that Python embeds in the page. Table columns have their names in the JSON format.

/**
 * @typedef {Record<string, number[]>} Columns
 *
 * @typedef {object} PageData
 * @property {string} id A hash of the title, the notes and the pedal.
 * @property {number} startSec
 * @property {number} endSec
 * @property {number} audioStartSec The time in the piece at which the MP3 starts.
 * @property {number} tuningHz
 * @property {number} doubtfulConfidence A note with a lower confidence is doubtful.
 * @property {Columns} notes
 * @property {Columns} rejectedNotes
 * @property {Columns} pedal
 * @property {FileData} files
 * @property {string[]} names The spelling of each note, or "" to take that of `keys`.
 * @property {string[]} locations The bar and beat of each note.
 * @property {{startSec: number, names: string[]}[]} keys The name of each pitch in each key.
 * @property {{startSec: number, number: number, label: string}[]} bars In performed order.
 * @property {number[]} beatsSec
 * @property {Mistake[]} mistakes In order of time.
 * @property {string | null} mistakeSummary Null without a score.
 * @property {EvidenceData | null} evidence Null without a recording.
 * @property {number[][]} partials The amplitudes of each key's partials.
 * @property {ChartData[]} charts
 *
 * @typedef {object} FileData
 * @property {string} stem
 * @property {{title: string}} jsonHeader The keys that precede the tables.
 * @property {string} signatureComment With a checksum placeholder, or "" for an unsigned source.
 * @property {Columns} controls The controller events of the source.
 * @property {Columns} midiControls The controller events to write while the pedal is unedited.
 * @property {number[]} channels The channel of each note under `midiControls`.
 * @property {number} ticksPerQuarter
 * @property {number} quarterSec
 *
 * @typedef {object} Mistake
 * @property {"wrong" | "missed" | "extra" | "stop" | "restart"} type
 * @property {number} timeSec
 * @property {number | null} scorePitch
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

import { getElement } from "page/dom.js";

export const LOWEST_PITCH = 21;
export const HIGHEST_PITCH = 108;

/** @type {PageData} */
export const data = JSON.parse(getElement("data").textContent);

/**
 * Decodes a base64 attachment, and removes its text from the document.
 * @param {"activation-data" | "audio-data"} id
 */
export function extractAttachment(id) {
  const text = atob(getElement(id).textContent);
  getElement(id).remove();
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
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

// Text for times, pitches, notes and pedal presses.

import { findBarIndex } from "page/bars.js";
import { data } from "page/data.js";
import { getSourceNote, getStartSec, isDoubtful, isNote } from "page/editing/items.js";

/** @import { Item, Note } from "page/editing/items.js" */

const mistakeByNoteId = new Map(data.mistakes.map((mistake) => [mistake.noteId, mistake]));

/**
 * Returns text such as `1:05.3`.
 * @param {number} timeSec
 */
export function formatTime(timeSec, digitCount = 0) {
  const rounded = Number(timeSec.toFixed(digitCount));
  const seconds = (rounded % 60).toFixed(digitCount).padStart(digitCount ? digitCount + 3 : 2, "0");
  return `${Math.floor(rounded / 60)}:${seconds}`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function formatCount(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} fraction */
export function formatPercent(fraction) {
  return `${Math.round(100 * fraction)}%`;
}

/**
 * A doubtful note is not rounded up to the confidence of a sure one.
 * @param {Note} note
 */
export function formatConfidence(note) {
  const limit = isDoubtful(note) ? data.doubtfulConfidence - 0.01 : 1;
  return formatPercent(Math.min(note.confidence, limit));
}

/**
 * Returns the name of `pitch` in the key at `timeSec`.
 * @param {number} pitch
 * @param {number} timeSec
 */
export function getPitchName(pitch, timeSec) {
  const key = data.keys.findLast(({ startSec }) => startSec <= timeSec) ?? data.keys[0];
  return key.names[pitch];
}

/** @param {Item} item */
export function getItemName(item) {
  if (!isNote(item)) return "Pedal";
  const hasSourcePitch = getSourceNote(item)?.pitch === item.pitch;
  return (hasSourcePitch && data.names[item.id]) || getPitchName(item.pitch, item.onset_sec);
}

/**
 * Returns the time and the bar of `item`, and a note's velocity and mistake.
 * @param {Item} item
 */
export function describeItem(item) {
  const startSec = getStartSec(item);
  const isAtSourceTime = getSourceNote(item)?.onset_sec === startSec;
  const details = [
    formatTime(startSec, 2),
    (isAtSourceTime && data.locations[item.id]) || data.bars[findBarIndex(startSec)]?.label,
    isNote(item) && item.velocity && `velocity\u00a0${item.velocity}`,
    mistakeByNoteId.get(item.id)?.text,
  ];
  return details.filter(Boolean).join(" · ");
}

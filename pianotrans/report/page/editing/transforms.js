// Functions that return an edited copy of an item, within the limits of the piece.

import { data, HIGHEST_PITCH, LOWEST_PITCH } from "page/data.js";
import { editor } from "page/editing/editor.js";
import { getEndSec, getStartSec, getVelocity, isNote } from "page/editing/items.js";
import { clamp } from "page/numbers.js";

/** @import { Item, Note } from "page/editing/items.js" */
/** @typedef {(items: Item[], amount: number) => Item[]} Transform */

export const MIN_DURATION_SEC = 0.02;
export const MIN_PEDAL_GAP_SEC = 0.01;
const MIN_STRIKE_INTERVAL_SEC = 0.015;

/**
 * Moves all of `items` by one distance, which is reduced if any would leave its limits.
 * @param {Item[]} items
 * @param {number} offsetSec
 * @returns {Item[]}
 */
export function shiftItems(items, offsetSec) {
  const shiftSec = items.reduce((limitedSec, item) => {
    const [lowSec, highSec] = getTimeLimits(item);
    return clamp(limitedSec, lowSec - getStartSec(item), highSec - getEndSec(item));
  }, offsetSec);
  return items.map((item) => {
    if (isNote(item)) return { ...item, onset_sec: item.onset_sec + shiftSec };
    return { ...item, down_sec: item.down_sec + shiftSec, up_sec: item.up_sec + shiftSec };
  });
}

/**
 * Moves the start, and keeps the end.
 * @param {Item} item
 * @param {number} offsetSec
 * @returns {Item}
 */
export function shiftStart(item, offsetSec) {
  const [lowSec, endSec] = [getTimeLimits(item)[0], getEndSec(item)];
  const startSec = clamp(getStartSec(item) + offsetSec, lowSec, endSec - MIN_DURATION_SEC);
  if (isNote(item)) return { ...item, onset_sec: startSec, duration_sec: endSec - startSec };
  return { ...item, down_sec: startSec };
}

/**
 * Moves the end, and keeps the start.
 * @param {Item} item
 * @param {number} offsetSec
 * @returns {Item}
 */
export function shiftEnd(item, offsetSec) {
  const [startSec, highSec] = [getStartSec(item), getTimeLimits(item)[1]];
  const endSec = Math.min(
    Math.max(getEndSec(item) + offsetSec, startSec + MIN_DURATION_SEC),
    highSec,
  );
  return isNote(item) ? { ...item, duration_sec: endSec - startSec } : { ...item, up_sec: endSec };
}

/**
 * Returns `items` themselves if any would move further beyond the keyboard.
 * @param {Item[]} items
 * @param {number} semitoneCount
 * @returns {Item[]}
 */
export function transposeItems(items, semitoneCount) {
  const moved = items.map((x) => (isNote(x) ? { ...x, pitch: x.pitch + semitoneCount } : x));
  /** @param {Note} note */
  const isBeyond = ({ pitch }) =>
    semitoneCount < 0 ? pitch < LOWEST_PITCH : pitch > HIGHEST_PITCH;
  return moved.filter(isNote).some(isBeyond) ? items : moved;
}

/**
 * Returns a transform of several items that applies `transform` to each.
 * @param {(item: Item, amount: number) => Item} transform
 * @returns {Transform}
 */
export function applyToEach(transform) {
  return (items, amount) => items.map((item) => transform(item, amount));
}

/**
 * @param {Item} item
 * @param {number} offset
 * @returns {Item}
 */
export function shiftVelocity(item, offset) {
  if (!isNote(item)) return item;
  return { ...item, velocity: clamp(Math.round(getVelocity(item) + offset), 1, 127) };
}

/**
 * Returns one of `items` that would strike a key at the same time as another note.
 * @param {Item[]} items The replacements of the items with their ids.
 */
export function findDuplicateStrike(items) {
  const { notes, itemById } = editor.sequence;
  const replacements = new Map(items.map((item) => [item.id, item]));
  return items.filter(isNote).find(({ id, pitch, onset_sec }) => {
    const current = /** @type {Note | undefined} */ (itemById.get(id));
    if (current?.pitch === pitch && current.onset_sec === onset_sec) return false;
    return notes
      .findOnsets(onset_sec - MIN_STRIKE_INTERVAL_SEC, onset_sec + MIN_STRIKE_INTERVAL_SEC)
      .some((other) => other.pitch === pitch && !replacements.has(other.id));
  });
}

/**
 * Returns the range within which `item` may move: the piece, or the gap between two presses.
 * @param {Item} item
 */
export function getTimeLimits(item) {
  const [startSec, endSec] = [getStartSec(item), getEndSec(item)];
  const others = isNote(item) ? [] : editor.sequence.pedal.filter(({ id }) => id !== item.id);
  const previous = others.findLast((press) => press.up_sec <= startSec);
  const next = others.find((press) => press.up_sec > startSec);
  return [
    Math.min(startSec, previous ? previous.up_sec + MIN_PEDAL_GAP_SEC : data.startSec),
    Math.max(endSec, next ? next.down_sec - MIN_PEDAL_GAP_SEC : data.endSec),
  ];
}

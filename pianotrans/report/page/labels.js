// Text for pitches, notes and pedal presses.

import { findBarIndex } from "page/bars.js";
import { data } from "page/data.js";
import { getSourceNote, getStartSec, isDoubtful, isNote } from "page/editing/items.js";
import { formatPercent, formatTime } from "page/formats.js";
import { requestFrame } from "page/frames.js";

/** @import { Item, Note } from "page/editing/items.js" */

/** @type {(item: Item) => Item | undefined} Returns the version of `item` that `data` annotates. */
let getAnnotatedItem = getSourceNote;

/**
 * Replaces the annotations in `data`.
 * @param {import("page/data.js").Annotations} annotations
 * @param {Map<number, Item>} itemById The items from which they were computed.
 */
export function setAnnotations(annotations, itemById) {
  Object.assign(data, annotations);
  getAnnotatedItem = (item) => itemById.get(item.id);
  requestFrame();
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
  return getKey(timeSec).names[pitch];
}

/** @param {number} timeSec */
export function getKey(timeSec) {
  return data.keys.findLast(({ startSec }) => startSec <= timeSec) ?? data.keys[0];
}

/** @param {Item} item */
export function getItemName(item) {
  if (!isNote(item)) return "Pedal";
  const isAnnotated =
    /** @type {Note | undefined} */ (getAnnotatedItem(item))?.pitch === item.pitch;
  return (isAnnotated && data.names[item.id]) || getPitchName(item.pitch, item.onset_sec);
}

/**
 * Returns the time and the bar of `item`, and a note's velocity and mistake.
 * @param {Item} item
 */
export function describeItem(item) {
  const startSec = getStartSec(item);
  const annotated = getAnnotatedItem(item);
  const isAnnotated = annotated && getStartSec(annotated) === startSec;
  const details = [
    formatTime(startSec, 2),
    (isAnnotated && data.locations[item.id]) || data.bars[findBarIndex(startSec)]?.label,
    isNote(item) && item.velocity && `velocity\u00a0${item.velocity}`,
    data.mistakes.find(({ noteId }) => noteId === item.id)?.text,
  ];
  return details.filter(Boolean).join(" · ");
}

// Notes and pedal presses, which are immutable. An edit replaces the item that has its id.

import { columnsToRows, data } from "page/data.js";

/**
 * @typedef {object} Note
 * @property {number} id
 * @property {number} onset_sec
 * @property {number} duration_sec To the key's release.
 * @property {number} sounding_sec To the end of the sound, which the pedal may delay.
 * @property {number} pitch
 * @property {number} velocity 0 if it is unknown.
 * @property {number} confidence
 *
 * @typedef {{id: number, down_sec: number, up_sec: number}} Press
 * @typedef {Note | Press} Item
 * @typedef {Pick<Note, "pitch" | "velocity">} Strike
 */

const MIDDLE_VELOCITY = 64;

/** The transcribed notes, the pedal, and the rejected notes. The index of each is its id. */
export const sourceItems = /** @type {Item[]} */ (
  [data.notes, data.pedal, data.rejectedNotes]
    .flatMap(columnsToRows)
    .map((row, id) => Object.assign(row, { id }))
);

/** The items of the unedited performance. */
export const originalItems = sourceItems.slice(
  0,
  data.notes.pitch.length + data.pedal.down_sec.length,
);

/** Returns an id that no source item has, and that another tab does not generate. */
export function generateId() {
  return -1 - Math.floor(Math.random() * 2 ** 48);
}

/**
 * @param {Item} item
 * @returns {item is Note}
 */
export function isNote(item) {
  return "pitch" in item;
}

/**
 * @param {Item} item
 * @returns {item is Press}
 */
export function isPress(item) {
  return !isNote(item);
}

/** @param {Note} note */
export function isDoubtful(note) {
  return note.confidence < data.doubtfulConfidence;
}

/** @param {Item} item */
export function getStartSec(item) {
  return isNote(item) ? item.onset_sec : item.down_sec;
}

/**
 * Returns the time at which the key or the pedal is released.
 * @param {Item} item
 */
export function getEndSec(item) {
  return isNote(item) ? item.onset_sec + item.duration_sec : item.up_sec;
}

/**
 * Returns the velocity at which `note` is played, drawn and written to MIDI.
 * @param {Strike} [note]
 */
export function getVelocity(note) {
  return note?.velocity || MIDDLE_VELOCITY;
}

/**
 * Returns the transcribed or the rejected note from which `item` derives.
 * @param {Item} item
 */
export function getSourceNote(item) {
  return isNote(item) ? /** @type {Note | undefined} */ (sourceItems[item.id]) : undefined;
}

/**
 * Orders by start, then by pitch.
 * @param {Item} first
 * @param {Item} second
 */
export function compareItems(first, second) {
  const difference = getStartSec(first) - getStartSec(second);
  return difference || (isNote(first) && isNote(second) ? first.pitch - second.pitch : 0);
}

// The rectangle of each item on the roll, and the search for the item under a pointer.

import { editor } from "page/editing/editor.js";
import { getEndSec, getStartSec, isNote } from "page/editing/items.js";
import { findMinimum } from "page/numbers.js";
import { KEYBOARD_WIDTH, PEDAL_HEIGHT, RULER_HEIGHT, viewport } from "page/roll/viewport.js";
import { selection } from "page/selection.js";

/** @import { Item } from "page/editing/items.js" */
/** @typedef {{x: number, y: number, isTouch: boolean}} Pointer In the roll's CSS pixels. */

export const MIN_ITEM_WIDTH = 2;
const PEDAL_PADDING = 5;
const MOUSE_RADIUS = 6;
const TOUCH_RADIUS = 16;
const MIN_WIDTH_FOR_START_HANDLE = 30;

/**
 * Returns [x, y, width, height] of a note up to its key's release, or of a press.
 * @param {Item} item
 * @returns {[number, number, number, number]}
 */
export function getItemRectangle(item) {
  const x = viewport.timeToX(getStartSec(item));
  const width = Math.max(viewport.timeToX(getEndSec(item)) - x, MIN_ITEM_WIDTH);
  if (isNote(item)) return [x, viewport.pitchToY(item.pitch), width, viewport.rowHeight];
  return [x, viewport.pedalTop + PEDAL_PADDING, width, PEDAL_HEIGHT - 2 * PEDAL_PADDING];
}

/**
 * Returns the distance within which `pointer` hits a target.
 * @param {Pointer} pointer
 */
export function getHitRadius({ isTouch }) {
  return isTouch ? TOUCH_RADIUS : MOUSE_RADIUS;
}

/** @param {Pointer} pointer */
export function getRegion({ x, y }) {
  if (y < RULER_HEIGHT || y >= viewport.pedalBottom) return "ruler";
  if (x < KEYBOARD_WIDTH) return "keyboard";
  return y < viewport.pedalTop ? "notes" : "pedal";
}

/**
 * Returns the item nearest to `pointer`, if one is within `radius`.
 * @param {Pointer} pointer
 * @returns {Item | undefined}
 */
export function findItem(pointer, radius = getHitRadius(pointer)) {
  const { notes, rejectedNotes } = editor.sequence;
  const [startSec, endSec] = [-radius, radius].map((x) => viewport.xToTime(pointer.x + x));
  const region = getRegion(pointer);
  /** @type {Item[]} */
  let items = [];
  if (region === "pedal") items = editor.sequence.findPresses(startSec, endSec);
  if (region === "notes") {
    // At equal distances the first wins, as does the note that is drawn on top.
    const lists = selection.showsRejected ? [rejectedNotes, notes] : [notes];
    items = lists.flatMap((list) => list.findSounding(startSec, endSec).reverse());
  }
  return findMinimum(items, (item) => {
    const distance = measureDistance(pointer, item);
    return distance <= radius ? distance : Infinity;
  });
}

/**
 * Returns the distance from `pointer` to the rectangle of `item`.
 * @param {Pointer} pointer
 * @param {Item} item
 */
export function measureDistance({ x, y }, item) {
  const [left, top, width, height] = getItemRectangle(item);
  return Math.hypot(
    Math.max(left - x, 0, x - left - width),
    Math.max(top - y, 0, y - top - height),
  );
}

/**
 * Returns the part of `item` that a drag from `pointer` moves.
 * @param {Pointer} pointer
 * @param {Item} item
 */
export function getHandle(pointer, item) {
  const [left, , width] = getItemRectangle(item);
  const handleWidth = Math.min(getHitRadius(pointer), width / 4);
  if (pointer.x > left + width - handleWidth) return "end";
  return width > MIN_WIDTH_FOR_START_HANDLE && pointer.x < left + handleWidth ? "start" : "body";
}

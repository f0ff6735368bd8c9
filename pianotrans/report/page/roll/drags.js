// What a drag on the roll does, which depends on where it starts.

import { findBarIndex, getBarStartSec } from "page/bars.js";
import { commitItems } from "page/editing/actions.js";
import { shiftEnd, shiftItems, shiftStart, transposeItems } from "page/editing/transforms.js";
import { player } from "page/playback/player.js";
import {
  findItem,
  getHandle,
  getHitRadius,
  getRegion,
  measureDistance,
} from "page/roll/geometry.js";
import { viewport } from "page/roll/viewport.js";
import { selection } from "page/selection.js";

/** @import { Item } from "page/editing/items.js" */
/** @import { TimeRange } from "page/playback/player.js" */
/** @import { Pointer } from "page/roll/geometry.js" */
/**
 * @typedef {object} Drag
 * @property {string} cursor
 * @property {(pointer: Pointer) => void} update
 * @property {() => void} [commit]
 * @property {boolean} [blocksScrolling] A vertical touch movement belongs to it, not to the page.
 */

const AXIS_LOCK_DISTANCE = 8; // A shorter movement along the minor axis is unintended.

/** The result of the drag in progress. */
export const preview = {
  isPointerDown: false,
  /** @type {Item[] | null} */
  items: null,
  /** @type {TimeRange | null} */
  loop: null,
};

/**
 * @param {Pointer} origin
 * @param {boolean} isShiftDown
 * @param {boolean} [isAfterHold] A finger drags an item only then, so that a swipe never edits.
 * @returns {Drag}
 */
export function createDrag(origin, isShiftDown, isAfterHold = false) {
  const region = getRegion(origin);
  if (region === "keyboard") return { ...createPanDrag(origin, 0, 1), blocksScrolling: true };
  if (region === "ruler" || isShiftDown) return createLoopDrag(origin);
  const item = !origin.isTouch || isAfterHold ? findDraggedItem(origin) : undefined;
  return item ? createItemDrag(origin, item) : createPanDrag(origin, 1, origin.isTouch ? 0 : 1);
}

/**
 * A finger drags only a selected item, and no pointer a rejected note.
 * @param {Pointer} origin
 */
export function findDraggedItem(origin) {
  const item = origin.isTouch
    ? selection.items.find((x) => measureDistance(origin, x) <= getHitRadius(origin))
    : findItem(origin);
  return item && !selection.isRejected(item) ? item : undefined;
}

/**
 * @param {Pointer} origin
 * @param {number} weightX 1 to follow horizontal movement, or 0.
 * @param {number} weightY
 * @returns {Drag}
 */
function createPanDrag(origin, weightX, weightY) {
  let previous = origin;
  return {
    cursor: weightX ? "default" : "ns-resize",
    update(pointer) {
      viewport.pan(weightX * (pointer.x - previous.x), weightY * (pointer.y - previous.y));
      previous = pointer;
    },
  };
}

/**
 * Draws a new loop, or moves an end of the existing one. Ends snap to nearby bar lines.
 * @param {Pointer} origin
 * @returns {Drag}
 */
function createLoopDrag(origin) {
  /**
   * @param {Pointer} pointer
   * @param {number} timeSec
   */
  const isNear = (pointer, timeSec) =>
    Math.abs(viewport.timeToX(timeSec) - pointer.x) < getHitRadius(pointer);
  /** @param {Pointer} pointer */
  const snapTime = (pointer) => {
    const timeSec = viewport.xToTime(pointer.x);
    const index = findBarIndex(timeSec);
    return [index, index + 1].map(getBarStartSec).find((x) => isNear(pointer, x)) ?? timeSec;
  };
  const ends = player.loop ? [player.loop.startSec, player.loop.endSec] : [];
  const endIndex = ends.findIndex((timeSec) => isNear(origin, timeSec));
  const anchorSec = endIndex < 0 ? snapTime(origin) : ends[1 - endIndex];
  return {
    cursor: endIndex < 0 ? "text" : "ew-resize",
    update(pointer) {
      const times = [anchorSec, snapTime(pointer)];
      preview.loop = { startSec: Math.min(...times), endSec: Math.max(...times) };
    },
    commit() {
      if (preview.loop) player.setLoop(preview.loop.startSec, preview.loop.endSec);
    },
  };
}

/**
 * Moves or resizes `item`, along with the selection if that includes it.
 * @param {Pointer} origin
 * @param {Item} item
 * @returns {Drag}
 */
function createItemDrag(origin, item) {
  const handle = getHandle(origin, item);
  const items = selection.has(item) ? selection.items : [item];
  const originSec = viewport.xToTime(origin.x);
  return {
    cursor: handle === "body" ? "pointer" : "ew-resize",
    blocksScrolling: true,
    update({ x, y }) {
      const [distanceX, distanceY] = [Math.abs(x - origin.x), Math.abs(y - origin.y)];
      const offsetSec = viewport.xToTime(x) - originSec;
      const semitoneCount = Math.round((origin.y - y) / viewport.rowHeight);
      const movesX = distanceX >= Math.min(distanceY, AXIS_LOCK_DISTANCE);
      const movesY = distanceY >= Math.min(distanceX, AXIS_LOCK_DISTANCE);
      preview.items =
        handle === "body"
          ? transposeItems(shiftItems(items, movesX ? offsetSec : 0), movesY ? semitoneCount : 0)
          : items.map((source) => (handle === "end" ? shiftEnd : shiftStart)(source, offsetSec));
    },
    commit() {
      if (preview.items) commitItems(preview.items);
    },
  };
}

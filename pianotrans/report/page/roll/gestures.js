// Recognition of clicks, drags, pinches and wheel movements on the roll.

import { getElement } from "page/dom.js";
import { addListener, requestFrame } from "page/frames.js";
import { handleClick, handleDoubleClick } from "page/roll/clicks.js";
import { createDrag, findDraggedItem, preview } from "page/roll/drags.js";
import { findItem, getHitRadius, getRegion } from "page/roll/geometry.js";
import { hideTooltip, showTooltip } from "page/roll/tooltip.js";
import { viewport } from "page/roll/viewport.js";

/** @import { Drag } from "page/roll/drags.js" */
/** @import { Pointer } from "page/roll/geometry.js" */

const DOUBLE_CLICK_MS = 350;
const HOLD_MS = 400; // A finger that rests this long picks up the selected item.
const MIN_PINCH_DISTANCE = 48; // Along an axis. Fingers that are closer do not zoom it.
const WHEEL_ZOOM_PER_PIXEL = 1.004;

const canvas = getElement("roll");
/** @type {Map<number, Pointer>} */
const pointers = new Map();
/** @type {{origin: Pointer, startMs: number, drag: Drag, hasMoved: boolean} | null} One pointer's. */
let gesture = null;
/** @type {(Pointer & {timestampMs: number}) | null} */
let lastClick = null;

export function installGestures() {
  addListener(canvas, "pointerdown", handlePointerDown);
  addListener(canvas, "pointermove", handlePointerMove);
  addListener(canvas, "pointerup", handlePointerUp);
  addListener(canvas, "pointercancel", releasePointer);
  addListener(canvas, "pointerleave", hideTooltip);
  addListener(canvas, "wheel", handleWheel);
  // `touch-action: pan-y` leaves every other vertical swipe to the page.
  for (const type of /** @type {const} */ (["touchstart", "touchmove"])) {
    addListener(canvas, type, (event) => {
      if (event.cancelable && (pointers.size > 1 || gesture?.drag.blocksScrolling))
        event.preventDefault();
    });
  }
  addListener(canvas, "contextmenu", (event) => {
    if (gesture?.origin.isTouch) event.preventDefault();
  });
}

/**
 * @param {MouseEvent} event
 * @returns {Pointer}
 */
function getPointer(event) {
  const { left, top } = canvas.getBoundingClientRect();
  const isTouch = event instanceof PointerEvent && event.pointerType === "touch";
  return { x: event.clientX - left, y: event.clientY - top, isTouch };
}

/**
 * @param {Pointer} first
 * @param {Pointer} second
 */
function measureSeparation(first, second) {
  return Math.hypot(first.x - second.x, first.y - second.y);
}

/** @param {PointerEvent} event */
function handlePointerDown(event) {
  if (event.button !== 0) return;
  const origin = getPointer(event);
  canvas.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, origin);
  Object.assign(preview, { isPointerDown: true, items: null, loop: null });
  const drag = createDrag(origin, event.shiftKey);
  gesture =
    pointers.size === 1 ? { origin, startMs: event.timeStamp, drag, hasMoved: false } : null;
  if (origin.isTouch) setTimeout(showPickedItem, HOLD_MS, origin);
}

/** @param {Pointer} origin */
function showPickedItem(origin) {
  if (gesture?.origin === origin && !gesture.hasMoved) showTooltip(origin, findDraggedItem(origin));
  requestFrame();
}

/** @param {PointerEvent} event */
function handlePointerMove(event) {
  const [pointer, previous] = [getPointer(event), pointers.get(event.pointerId)];
  if (!previous) {
    canvas.style.cursor = createDrag(pointer, event.shiftKey).cursor;
    return showTooltip(pointer, findItem(pointer));
  }
  pointers.set(event.pointerId, pointer);
  const other = [...pointers.values()].find((candidate) => candidate !== pointer);
  if (other) return pinch(previous, pointer, other);
  if (!gesture) return;
  // Timestamps decide, since a busy page gets the events of a quick swipe late.
  if (!gesture.hasMoved && event.timeStamp - gesture.startMs >= HOLD_MS) {
    gesture.drag = createDrag(gesture.origin, event.shiftKey, true);
  }
  gesture.hasMoved ||= measureSeparation(pointer, gesture.origin) > 0.6 * getHitRadius(pointer);
  if (!gesture.hasMoved) return;
  gesture.drag.update(pointer);
  showTooltip(pointer, preview.items?.[0]);
}

/** @param {PointerEvent} event */
function handlePointerUp(event) {
  if (gesture?.hasMoved) gesture.drag.commit?.();
  else if (gesture) dispatchClick(gesture.origin, event);
  releasePointer(event);
}

/**
 * @param {Pointer} pointer
 * @param {PointerEvent} event
 */
function dispatchClick(pointer, { timeStamp, shiftKey }) {
  const isDouble =
    lastClick &&
    timeStamp - lastClick.timestampMs < DOUBLE_CLICK_MS &&
    measureSeparation(pointer, lastClick) < getHitRadius(pointer) / 2;
  if (isDouble && lastClick) handleDoubleClick(lastClick);
  else handleClick(pointer, shiftKey);
  lastClick = isDouble ? null : { ...pointer, timestampMs: timeStamp };
}

/** @param {PointerEvent} event */
function releasePointer(event) {
  pointers.delete(event.pointerId);
  gesture = null;
  Object.assign(preview, { isPointerDown: pointers.size > 0, items: null, loop: null });
  hideTooltip();
}

/**
 * Zooms each axis by the change in the fingers' distance along it, and follows their midpoint.
 * @param {Pointer} previous
 * @param {Pointer} current The same finger as `previous`.
 * @param {Pointer} other
 */
function pinch(previous, current, other) {
  /** @param {"x" | "y"} axis */
  const computeFactor = (axis) => {
    const [before, after] = [previous, current].map((pointer) =>
      Math.max(Math.abs(pointer[axis] - other[axis]), MIN_PINCH_DISTANCE),
    );
    return after / before;
  };
  viewport.zoomTime(computeFactor("x"), viewport.xToTime((previous.x + other.x) / 2));
  viewport.zoomPitch(computeFactor("y"), viewport.yToPitch((previous.y + other.y) / 2));
  viewport.pan((current.x - previous.x) / 2, (current.y - previous.y) / 2);
}

/**
 * A plain vertical movement scrolls the page, except over the keyboard.
 * @param {WheelEvent} event
 */
function handleWheel(event) {
  const { deltaX, deltaY } = event;
  const pointer = getPointer(event);
  const isOverKeyboard = getRegion(pointer) === "keyboard";
  const isZoom = event.ctrlKey || event.metaKey;
  const factor = WHEEL_ZOOM_PER_PIXEL ** -deltaY;
  if (event.altKey || (isZoom && isOverKeyboard))
    viewport.zoomPitch(factor, viewport.yToPitch(pointer.y));
  else if (isZoom) viewport.zoomTime(factor, viewport.xToTime(pointer.x));
  else if (Math.abs(deltaX) > Math.abs(deltaY)) viewport.pan(-deltaX, 0);
  else if (event.shiftKey) viewport.pan(-deltaY, 0);
  else if (isOverKeyboard) viewport.pan(0, -deltaY);
  else return;
  event.preventDefault();
  hideTooltip();
}

// What a click, a tap, a double-click and a drag on the score do.

import { links, pages, view } from "app/piece/score.js";
import { findBarIndex, getBarStartSec } from "page/bars.js";
import { addNote } from "page/editing/actions.js";
import { editor } from "page/editing/editor.js";
import { isNote } from "page/editing/items.js";
import { addListener } from "page/frames.js";
import { getItemName, getKey } from "page/labels.js";
import { findMinimum } from "page/numbers.js";
import { player } from "page/playback/player.js";
import { preview } from "page/roll/drags.js";
import { viewport } from "page/roll/viewport.js";
import { selection } from "page/selection.js";

/** @import { Head } from "app/score/geometry.js" */
/** @import { Note } from "page/editing/items.js" */
/**
 * @typedef {object} Target A played note near the pointer.
 * @property {Head} head
 * @property {Note} note
 * @property {number} offsetX From the notehead to the pointer, in pixels.
 * @property {number} offsetY
 * @property {number} spacing Between the lines of its staff, in pixels.
 */

const LEAD_SEC = 0.06; // Playback starts this long before a clicked note, to hold its attack.
const TOUCH_RADIUS = 20;
const DRAG_THRESHOLD = 12;

/** @type {{x: number, y: number, barIndex: number} | null} */
let dragOrigin = null;
let [isTouch, hasDragged] = [false, false];

export function installScoreGestures() {
  const { container } = pages;
  addListener(container, "pointerdown", (event) => {
    [isTouch, hasDragged] = [event.pointerType === "touch", false];
    const target = !isTouch && event.button === 0 && findTargetInSystem(event);
    dragOrigin = target
      ? { x: event.x, y: event.y, barIndex: findBarIndex(target.note.onset_sec) }
      : null;
  });
  addListener(container, "pointermove", previewLoop);
  addListener(window, "pointerup", () => {
    if (dragOrigin && preview.loop) player.setLoop(preview.loop.startSec, preview.loop.endSec);
    if (dragOrigin) [dragOrigin, preview.loop] = [null, null];
  });
  addListener(container, "click", handleClick);
  addListener(container, "dblclick", (event) => {
    if (!isTouch && view === "notation" && !findNote(event)) addNoteAtPointer(event);
  });
  // The music must not run away from a note that is being corrected.
  editor.addEventListener("change", () => {
    const [item] = selection.items;
    const isShown = container.checkVisibility({ visibilityProperty: true });
    if (!isShown || !player.isPlaying || player.isLooping) return;
    player.pause();
    if (item && isNote(item)) player.seek(item.onset_sec - LEAD_SEC);
  });
}

/** @param {MouseEvent} event */
function handleClick(event) {
  if (hasDragged) return;
  const target = findNote(event);
  if (target && event.shiftKey) return selection.toggle(target.note);
  const isRepeated = target && selection.has(target.note) && player.isPlaying;
  const note = (target ?? findTargetInSystem(event))?.note;
  selection.set(target ? [target.note] : []);
  if (!target || isRepeated) player.pause();
  if (!note) return;
  player.seek(note.onset_sec - LEAD_SEC);
  viewport.setTimeRange(note.onset_sec - viewport.spanSec / 2);
  if (target && !isRepeated) player.play();
}

/** @param {PointerEvent} event */
function previewLoop(event) {
  if (!dragOrigin) {
    pages.container.style.cursor = !isTouch && findNote(event) ? "pointer" : "";
    return;
  }
  hasDragged ||= Math.hypot(event.x - dragOrigin.x, event.y - dragOrigin.y) > DRAG_THRESHOLD;
  const target = hasDragged && findTargetInSystem(event);
  if (!target) return;
  const indices = [dragOrigin.barIndex, findBarIndex(target.note.onset_sec)];
  const [startSec, endSec] = [Math.min(...indices), Math.max(...indices) + 1].map(getBarStartSec);
  preview.loop = { startSec, endSec };
}

/**
 * The pitch is counted in steps of the key's scale from the nearest note on that staff. The time is
 * that of the chord under the pointer, or else between the two around it.
 * @param {MouseEvent} event
 */
function addNoteAtPointer(event) {
  const targets = listTargetsInSystem(event);
  const staffDistance = (/** @type {Target} */ { head, offsetY }) => {
    const { offsetHeight } = head.measure.system.page;
    return Math.abs(offsetY + (head.y - (head.staff.top + head.staff.bottom) / 2) * offsetHeight);
  };
  const reference = findMinimum(
    targets,
    (x) => 100 * Math.round(staffDistance(x) / x.spacing) + Math.abs(x.offsetX),
  );
  const nearest = findMinimum(targets, (x) => Math.abs(x.offsetX));
  if (!reference || !nearest) return;
  const other = findMinimum(targets, (x) =>
    x.offsetX * nearest.offsetX < 0 ? Math.abs(x.offsetX) : Infinity,
  );
  let timeSec = nearest.note.onset_sec;
  if (other && Math.abs(nearest.offsetX) > 1.5 * nearest.spacing) {
    timeSec +=
      ((other.note.onset_sec - timeSec) * nearest.offsetX) / (nearest.offsetX - other.offsetX);
  }
  const { scale } = getKey(timeSec);
  const stepCount = Math.round((-2 * reference.offsetY) / reference.spacing);
  let { pitch } = reference.note;
  // A note with an accidental is on the line of the scale's note that has its letter.
  if (!scale.includes(pitch % 12)) pitch += getItemName(reference.note).includes("♭") ? 1 : -1;
  for (let count = 0; count < Math.abs(stepCount); count++) {
    pitch += Math.sign(stepCount);
    if (!scale.includes(pitch % 12)) pitch += Math.sign(stepCount);
  }
  addNote(timeSec, pitch);
}

/** @param {MouseEvent} event */
function findNote(event) {
  return findMinimum(listTargets(event), ({ offsetX, offsetY, spacing }) => {
    const distance = Math.hypot(offsetX / 1.3, offsetY);
    return distance < (isTouch ? TOUCH_RADIUS : 0.9 * spacing) ? distance : Infinity;
  });
}

/**
 * Returns the note that is horizontally nearest to the pointer, preferably in its measure.
 * @param {MouseEvent} event
 */
function findTargetInSystem(event) {
  return findMinimum(listTargetsInSystem(event), ({ head: { x, measure }, offsetX }) => {
    const pointerX = x + offsetX / measure.system.page.offsetWidth;
    return Math.abs(offsetX) + (pointerX < measure.left || pointerX > measure.right ? 1e4 : 0);
  });
}

/** @param {MouseEvent} event */
function listTargetsInSystem(event) {
  return listTargets(event).filter(({ head, offsetY, spacing }) => {
    const { page, top, bottom } = head.measure.system;
    const [y, margin] = [head.y + offsetY / page.offsetHeight, (3 * spacing) / page.offsetHeight];
    return y > top - margin && y < bottom + margin;
  });
}

/**
 * Returns the played notes of the page under the pointer. A repeat is taken near the playhead.
 * @param {MouseEvent} event
 * @returns {Target[]}
 */
function listTargets({ target, x, y }) {
  const page = pages.pages.find(({ element }) => element.contains(/** @type {Node} */ (target)));
  if (!page?.measures) return [];
  const box = page.element.getBoundingClientRect();
  return page.measures
    .flatMap((measure) => measure.heads)
    .flatMap((head) => {
      const anchors = links.anchorsByHead.get(head) ?? [];
      const anchor = findMinimum(anchors, ([, , timeSec]) => Math.abs(timeSec - player.timeSec));
      const note = anchor && editor.sequence.itemById.get(anchor[1]);
      if (!note || !isNote(note)) return [];
      const [offsetX, offsetY] = [x - box.x - head.x * box.width, y - box.y - head.y * box.height];
      const spacing = ((head.staff.bottom - head.staff.top) * box.height) / 4;
      return { head, note, offsetX, offsetY, spacing };
    });
}

// What is drawn over the score: the colors of notes, the loop, and the cursor.

import { findAnchorsAround, links, pages } from "app/piece/score.js";
import { placeOverlay } from "app/score/geometry.js";
import { editor } from "page/editing/editor.js";
import { isDoubtful, isNote } from "page/editing/items.js";
import { addRenderer } from "page/frames.js";
import { clamp } from "page/numbers.js";
import { player } from "page/playback/player.js";
import { preview } from "page/roll/drags.js";
import { viewport } from "page/roll/viewport.js";
import { selection } from "page/selection.js";

/** @import { Measure, System } from "app/score/geometry.js" */

const SCROLL_PAUSE_MS = 3000; // After the user scrolls, the cursor does not for this long.

const cursor = Object.assign(document.createElement("div"), { className: "cursor" });
/** @type {HTMLElement[]} */
let loopOverlays = [];
/** @type {System | number | undefined} The system, or else the unit, that playback last revealed. */
let followed;
let lastScrollMs = -Infinity;

export function installScoreMarks() {
  addRenderer(colorNotes, () => [links.anchorsByHead, editor.sequence, selection.items]);
  addRenderer(drawLoop, () => [links.anchorsByHead, player.activeLoop, preview.loop]);
  addRenderer(moveCursor);
  viewport.addEventListener("reveal", (event) =>
    revealTime(/** @type {CustomEvent} */ (event).detail),
  );
  for (const type of /** @type {const} */ (["wheel", "touchmove"])) {
    pages.container.addEventListener(type, () => (lastScrollMs = performance.now()), {
      passive: true,
    });
  }
}

/** @param {number} timeSec */
export function revealTime(timeSec) {
  const [anchor] = findAnchorsAround(timeSec);
  if (anchor) pages.reveal(anchor[3], () => links.headByNoteId.get(anchor[1]));
}

function colorNotes() {
  const { itemById, edits } = editor.sequence;
  const selectedIds = new Set(selection.items.map(({ id }) => id));
  for (const [{ element }, anchors] of links.anchorsByHead) {
    const ids = anchors.map(([, noteId]) => noteId);
    const notes = ids.flatMap((id) => itemById.get(id) ?? []).filter(isNote);
    element.classList.toggle(
      "is-selected",
      ids.some((id) => selectedIds.has(id)),
    );
    element.classList.toggle("is-doubtful", notes.some(isDoubtful));
    element.classList.toggle(
      "is-edited",
      ids.some((id) => edits.has(id)),
    );
    element.classList.toggle("is-deleted", notes.length < ids.length);
  }
}

/** Tints each measure in which a note of the loop starts. */
function drawLoop() {
  for (const overlay of loopOverlays) overlay.remove();
  const loop = preview.loop ?? player.activeLoop;
  /** @type {Set<Measure>} */
  const measures = new Set();
  for (const [, noteId, timeSec] of pages.score?.anchors ?? []) {
    const head =
      loop && timeSec >= loop.startSec && timeSec < loop.endSec && links.headByNoteId.get(noteId);
    if (head) measures.add(head.measure);
  }
  loopOverlays = [...measures].map(({ system, left, right }) => {
    const overlay = Object.assign(document.createElement("div"), { className: "looped" });
    placeOverlay(overlay, system, left, right);
    return overlay;
  });
}

/** The cursor moves evenly from one chord to the next, or to the end of the system. */
function moveCursor() {
  const { timeSec, isPlaying } = player;
  const [anchor, next] = findAnchorsAround(timeSec);
  const [head, nextHead] = [anchor, next].map((x) => x && links.headByNoteId.get(x[1]));
  const position = isPlaying ? (head?.measure.system ?? anchor?.[3]) : undefined;
  if (position !== followed && performance.now() > lastScrollMs + SCROLL_PAUSE_MS) {
    followed = position;
    if (isPlaying) revealTime(timeSec);
  }
  if (!anchor || !head) return cursor.remove();
  const { system } = head.measure;
  const isAhead = nextHead?.measure.system === system && nextHead.x >= head.x;
  const endX = isAhead ? nextHead.x : head.measure.right;
  const fraction = next ? clamp((timeSec - anchor[2]) / (next[2] - anchor[2]), 0, 1) : 0;
  placeOverlay(cursor, system, head.x + fraction * (endX - head.x));
}

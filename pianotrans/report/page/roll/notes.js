// Drawing of the notes, the pedal and the selection.

import { COLORS } from "page/colors.js";
import { editor } from "page/editing/editor.js";
import { getVelocity, isDoubtful, isNote } from "page/editing/items.js";
import { getItemName } from "page/labels.js";
import { clamp } from "page/numbers.js";
import { getItemRectangle, MIN_ITEM_WIDTH } from "page/roll/geometry.js";
import { createBitmapPainter, createRectanglePainter } from "page/roll/painters.js";
import { KEYBOARD_WIDTH, viewport } from "page/roll/viewport.js";

/** @import { Item, Note } from "page/editing/items.js" */

const VELOCITIES_PER_COLOR = 8;
const VELOCITY_COLORS = Array.from({ length: 128 / VELOCITIES_PER_COLOR }, (_, index) => {
  return `hsl(210 68% ${clamp(80 - 0.56 * VELOCITIES_PER_COLOR * index, 16, 70)}%)`;
});
const MAX_RECTANGLE_COUNT = 1500;
const MIN_LABEL_HEIGHT = 11;
const MIN_REJECTED_WIDTH = 8; // Many candidates are too short to show an outline.
const MIN_LABEL_WIDTH = 26;
const MIN_LABELED_PIXELS_PER_SEC = 120; // From this zoom on, thin rows have names above them.
const MIN_DARK_VELOCITY = 48;

/** @param {Note} note */
function getNoteColor(note) {
  if (editor.sequence.edits.has(note.id)) return COLORS.edited;
  if (isDoubtful(note)) return COLORS.doubtful;
  return VELOCITY_COLORS[Math.floor(getVelocity(note) / VELOCITIES_PER_COLOR)];
}

/** @param {CanvasRenderingContext2D} context */
export function drawNotes(context) {
  const { startSec, endSec, pixelsPerSec, rowHeight } = viewport;
  const notes = editor.sequence.notes.findSounding(startSec, endSec);
  const painter =
    notes.length > MAX_RECTANGLE_COUNT
      ? createBitmapPainter(context)
      : createRectanglePainter(context);
  /**
   * @param {Note} note
   * @param {number} lengthSec
   * @param {string} color
   */
  const paintNote = (note, lengthSec, color) => {
    const x = KEYBOARD_WIDTH + (note.onset_sec - startSec) * pixelsPerSec;
    const left = Math.round(x);
    const right = Math.max(Math.round(x + lengthSec * pixelsPerSec) - 1, left + MIN_ITEM_WIDTH);
    painter.fillRow(note.pitch, left, right, color);
  };
  for (const note of notes) {
    const hasTail = (note.sounding_sec - note.duration_sec) * pixelsPerSec > MIN_ITEM_WIDTH;
    if (hasTail) paintNote(note, note.sounding_sec, COLORS.tail);
    paintNote(note, note.duration_sec, getNoteColor(note));
  }
  painter.flush?.();
  if (rowHeight >= MIN_LABEL_HEIGHT) drawNames(context, notes);
  else if (pixelsPerSec >= MIN_LABELED_PIXELS_PER_SEC) drawNamesAbove(context, notes);
}

/**
 * Draws each name that does not overlap an earlier one.
 * @param {CanvasRenderingContext2D} context
 * @param {Note[]} notes In order of onset.
 */
function drawNamesAbove(context, notes) {
  /** @type {{x: number, y: number}[]} */
  let recent = [];
  Object.assign(context, { textAlign: "left", fillStyle: COLORS.text, strokeStyle: "#fff" });
  context.lineWidth = 2;
  for (const note of notes) {
    const [x, y] = getItemRectangle(note);
    recent = recent.filter((label) => label.x > x - MIN_LABEL_WIDTH);
    if (recent.some((label) => Math.abs(label.y - y) < MIN_LABEL_HEIGHT)) continue;
    recent.push({ x, y });
    context.strokeText(getItemName(note), x, y - 5);
    context.fillText(getItemName(note), x, y - 5);
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Note[]} notes
 */
function drawNames(context, notes) {
  const minDurationSec = MIN_LABEL_WIDTH / viewport.pixelsPerSec;
  context.textAlign = "left";
  for (const note of notes.filter((x) => x.duration_sec >= minDurationSec)) {
    const [x, y, width, height] = getItemRectangle(note);
    const isEdited = editor.sequence.edits.has(note.id);
    const isDark = isEdited || (!isDoubtful(note) && getVelocity(note) >= MIN_DARK_VELOCITY);
    context.fillStyle = isDark ? "#fff" : COLORS.text;
    context.fillText(getItemName(note), x + 3, y + height / 2, width - 5);
  }
}

/** @param {CanvasRenderingContext2D} context */
export function drawRejectedNotes(context) {
  context.strokeStyle = COLORS.muted;
  context.fillStyle = "#ffffffa0";
  context.lineWidth = 1;
  context.setLineDash([3, 2]);
  for (const note of editor.sequence.rejectedNotes.findSounding(
    viewport.startSec,
    viewport.endSec,
  )) {
    const [x, y, width, height] = getItemRectangle(note).map(Math.round);
    const visibleWidth = Math.max(width, MIN_REJECTED_WIDTH);
    context.fillRect(x, y, visibleWidth, height - 1);
    context.strokeRect(x + 0.5, y + 0.5, visibleWidth - 1, height - 2);
  }
  context.setLineDash([]);
}

/** @param {CanvasRenderingContext2D} context */
export function drawPedal(context) {
  const { sequence } = editor;
  for (const press of sequence.findPresses(viewport.startSec, viewport.endSec)) {
    context.fillStyle = sequence.edits.has(press.id) ? COLORS.edited : COLORS.pedal;
    context.fillRect(...getItemRectangle(press));
  }
}

/**
 * Outlines `items`. A single one also gets a grip at its end.
 * @param {CanvasRenderingContext2D} context
 * @param {Item[]} items
 * @param {boolean} isPreview The items are being dragged, and are not yet in the sequence.
 */
export function drawSelection(context, items, isPreview) {
  context.strokeStyle = COLORS.text;
  context.lineWidth = 2;
  for (const item of items) {
    const [x, y, width, height] = getItemRectangle(item);
    if (x > viewport.width || x + width < 0) continue;
    context.fillStyle = COLORS.edited;
    if (isPreview) context.fillRect(x, y, width, height);
    if (width > MIN_ITEM_WIDTH || items.length === 1) {
      context.strokeRect(x - 1, y - 1, width + 1, height + (isNote(item) ? 1 : 2));
    } else {
      context.fillStyle = COLORS.text;
      context.fillRect(x, y, width, height);
    }
    context.fillStyle = COLORS.text;
    if (items.length === 1) context.fillRect(x + width - 1, y - 4, 3, height + 8);
  }
}

// The strip that shows the whole piece. A click or a drag on it moves the view and the playhead.

import { COLORS } from "page/colors.js";
import { data } from "page/data.js";
import { getElement, getTypedElement, prepareCanvas } from "page/dom.js";
import { editor } from "page/editing/editor.js";
import { addListener, addRenderer } from "page/frames.js";
import { player } from "page/playback/player.js";
import { getMistakeColor } from "page/roll/marks.js";
import { DURATION_SEC, NOTE_RANGE, viewport } from "page/roll/viewport.js";

const MARK_HEIGHT = 5;
const DRAG_THRESHOLD = 4;

const canvas = getTypedElement("overview", HTMLCanvasElement);

/** @param {number} timeSec */
const timeToX = (timeSec) => ((timeSec - data.startSec) / DURATION_SEC) * viewport.width;

export function installOverview() {
  addRenderer(drawOverview, () => [
    editor.sequence,
    viewport.width,
    player.activeLoop,
    data.mistakes,
  ]);
  addRenderer(() => {
    const [left, right] = [viewport.startSec, viewport.endSec].map(timeToX);
    const { style } = getElement("overview-window");
    [style.translate, style.width] = [`${left}px`, `${right - left}px`];
    getElement("overview-playhead").style.translate = `${timeToX(player.timeSec) - 1}px`;
  });

  let downX = 0;
  /** @param {MouseEvent} event */
  const seekToPointer = ({ offsetX }) => {
    player.seek(data.startSec + (offsetX / viewport.width) * DURATION_SEC);
    viewport.setTimeRange(player.timeSec - viewport.spanSec / 2);
  };
  // A touch may turn out to scroll the page, so it seeks only once it moves sideways or ends.
  addListener(canvas, "pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    downX = event.offsetX;
  });
  addListener(canvas, "pointermove", (event) => {
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    if (Math.abs(event.offsetX - downX) > DRAG_THRESHOLD) downX = Infinity;
    if (downX === Infinity) seekToPointer(event);
  });
  addListener(canvas, "click", seekToPointer);
}

function drawOverview() {
  const height = canvas.clientHeight;
  const context = prepareCanvas(canvas, viewport.width, height);
  const { notes, doubtfulNotes, edits } = editor.sequence;
  if (player.isLooping && player.loop) {
    const [left, right] = [player.loop.startSec, player.loop.endSec].map(timeToX);
    context.fillStyle = `${COLORS.loop}80`;
    context.fillRect(left, 0, Math.max(right - left, 2), height);
  }
  const rowHeight = (height - MARK_HEIGHT - 4) / (NOTE_RANGE.high - NOTE_RANGE.low);
  /** @type {number[]} */
  const lastXByRow = [];
  context.fillStyle = `${COLORS.note}90`;
  for (const { onset_sec, pitch } of notes.all) {
    const x = 2 * Math.floor(timeToX(onset_sec) / 2);
    const row = Math.round(((NOTE_RANGE.high - pitch) * rowHeight) / 2);
    if (lastXByRow[row] !== x) context.fillRect(x, 2 * row, 2, 2);
    lastXByRow[row] = x;
  }
  /**
   * @param {number} timeSec
   * @param {string} color
   */
  const drawMark = (timeSec, color) => {
    context.fillStyle = color;
    context.fillRect(Math.round(timeToX(timeSec)) - 1, height - MARK_HEIGHT, 2, MARK_HEIGHT);
  };
  for (const note of doubtfulNotes) drawMark(note.onset_sec, COLORS.doubtful);
  for (const mistake of data.mistakes) drawMark(mistake.timeSec, getMistakeColor(mistake));
  for (const note of notes.all) if (edits.has(note.id)) drawMark(note.onset_sec, COLORS.edited);
}

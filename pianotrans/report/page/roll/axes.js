// Drawing of the roll's background, keyboard, bar ruler and time axis.

import { findBarIndex } from "page/bars.js";
import { COLORS } from "page/colors.js";
import { data } from "page/data.js";
import { formatTime } from "page/formats.js";
import { getPitchName } from "page/labels.js";
import { bisect, computeTimeTicks, roundStep } from "page/numbers.js";
import { KEYBOARD_WIDTH, PEDAL_HEIGHT, RULER_HEIGHT, viewport } from "page/roll/viewport.js";

const BLACK_KEY_WIDTH = 20;
const MIN_LABEL_HEIGHT = 11;
const MIN_BAR_SPACING = 36;
const MIN_BEAT_SPACING = 14;
const MIN_TIME_SPACING = 80;
/** The lower edge of each white key, in rows above C. The seven share the octave equally. */
const WHITE_KEY_EDGES = [0, 5 / 3, 10 / 3, 5, 6.75, 8.5, 10.25];

/** @param {number} pitch */
const isBlackKey = (pitch) => [1, 3, 6, 8, 10].includes(pitch % 12);

function listVisiblePitches() {
  const lowest = Math.floor(viewport.topPitch - viewport.rowCount + 1e-9);
  return Array.from({ length: Math.ceil(viewport.topPitch) - lowest }, (_, row) => lowest + row);
}

/** Returns the visible bars, thinned so that their numbers have room. */
function listVisibleBars() {
  const { bars } = data;
  if (!bars.length) return [];
  const meanBarSec = (bars[bars.length - 1].startSec - bars[0].startSec) / (bars.length - 1);
  const minStep = MIN_BAR_SPACING / (viewport.pixelsPerSec * (meanBarSec || Infinity));
  const step = roundStep(Math.max(minStep, 1));
  const visible = bars.slice(findBarIndex(viewport.startSec), findBarIndex(viewport.endSec) + 1);
  return visible.filter((bar) => bar.number % step === 0);
}

/** @param {CanvasRenderingContext2D} context */
export function drawBackground(context) {
  const { width, rowHeight, pedalTop } = viewport;
  for (const pitch of listVisiblePitches()) {
    context.fillStyle = isBlackKey(pitch) ? COLORS.panel : COLORS.grid;
    const y = viewport.pitchToY(pitch);
    if (isBlackKey(pitch)) context.fillRect(0, Math.round(y), width, Math.round(rowHeight));
    else if (pitch % 12 === 0) context.fillRect(0, Math.round(y + rowHeight), width, 1);
  }
  const [first, stop] = [viewport.startSec, viewport.endSec].map((timeSec) =>
    bisect(data.beatsSec, (beatSec) => beatSec >= timeSec),
  );
  /** @param {number} timeSec */
  const drawLine = (timeSec) =>
    context.fillRect(Math.round(viewport.timeToX(timeSec)), 0, 1, pedalTop);
  context.fillStyle = COLORS.grid;
  if ((stop - first) * MIN_BEAT_SPACING < width) data.beatsSec.slice(first, stop).forEach(drawLine);
  context.fillStyle = COLORS.border;
  for (const bar of listVisibleBars()) drawLine(bar.startSec);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {number[]} markedPitches
 */
export function drawKeyboard(context, markedPitches) {
  const { rowHeight } = viewport;
  const pitches = listVisiblePitches();
  context.fillStyle = "#fff";
  context.fillRect(0, 0, KEYBOARD_WIDTH, viewport.height);
  context.fillStyle = COLORS.border;
  for (let pitch = pitches[0] - (pitches[0] % 12); pitch < viewport.topPitch; pitch += 12) {
    for (const edge of WHITE_KEY_EDGES) {
      context.fillRect(0, Math.round(viewport.pitchToY(pitch + edge - 1)), KEYBOARD_WIDTH, 1);
    }
  }
  context.textAlign = "right";
  for (const pitch of pitches) {
    const [y, isBlack, isMarked] = [
      viewport.pitchToY(pitch),
      isBlackKey(pitch),
      markedPitches.includes(pitch),
    ];
    context.fillStyle = isMarked ? COLORS.loop : COLORS.text;
    if (isBlack || isMarked)
      context.fillRect(0, y, isBlack ? BLACK_KEY_WIDTH : KEYBOARD_WIDTH, rowHeight);
    if (pitch % 12 === 0 || (!isBlack && rowHeight >= MIN_LABEL_HEIGHT)) {
      context.fillStyle = pitch % 12 ? COLORS.muted : COLORS.text;
      const labelY = y + rowHeight / 2 + (rowHeight < MIN_LABEL_HEIGHT ? -rowHeight / 3 : 0);
      context.fillText(getPitchName(pitch, viewport.centerSec), KEYBOARD_WIDTH - 3, labelY + 1);
    }
  }
}

/**
 * Clears the strips above and below the notes, and draws the bar numbers and the times.
 * @param {CanvasRenderingContext2D} context
 */
export function drawRulers(context) {
  const { width, height, pedalTop, pedalBottom, startSec, endSec } = viewport;
  context.clearRect(0, pedalTop, width, height - pedalTop);
  context.fillStyle = COLORS.panel;
  context.fillRect(0, 0, width, RULER_HEIGHT);
  context.fillRect(0, pedalBottom, width, height - pedalBottom);
  context.textAlign = "left";
  const bars = listVisibleBars();
  let labelEndX = KEYBOARD_WIDTH - 1;
  bars.forEach((bar, index) => {
    const x = Math.round(viewport.timeToX(bar.startSec));
    if (x < labelEndX) return;
    const room = viewport.timeToX(bars[index + 1]?.startSec ?? Infinity) - x;
    const label = room > 90 ? bar.label.replace("bar ", "") : `${bar.number}`;
    context.fillStyle = COLORS.border;
    context.fillRect(x, 6, 1, RULER_HEIGHT - 6);
    context.fillStyle = COLORS.text;
    context.fillText(label, x + 4, RULER_HEIGHT / 2 + 1);
    labelEndX = x + 4 + context.measureText(label).width;
  });
  const ticks = computeTimeTicks(startSec, endSec, width / MIN_TIME_SPACING);
  const digitCount = Math.max(...ticks.map((tick) => `${tick}`.split(".")[1]?.length ?? 0), 0);
  context.fillStyle = COLORS.muted;
  for (const timeSec of ticks) {
    const x = Math.round(viewport.timeToX(timeSec));
    context.fillRect(x, pedalBottom, 1, 5);
    context.fillText(formatTime(timeSec, digitCount), x + 3, pedalBottom + 10);
  }
}

/**
 * Draws the names of the strips, and the lines between the regions.
 * @param {CanvasRenderingContext2D} context
 */
export function drawFrame(context) {
  const { width, height, pedalTop, pedalBottom } = viewport;
  context.fillStyle = COLORS.panel;
  context.fillRect(0, 0, KEYBOARD_WIDTH, RULER_HEIGHT);
  context.fillRect(0, pedalTop, KEYBOARD_WIDTH, height - pedalTop);
  context.fillStyle = COLORS.muted;
  context.textAlign = "left";
  context.fillText("Bar", 5, RULER_HEIGHT / 2 + 1);
  context.fillText("Pedal", 5, pedalTop + PEDAL_HEIGHT / 2 + 1);
  context.fillStyle = COLORS.border;
  context.fillRect(KEYBOARD_WIDTH - 1, 0, 1, height);
  for (const y of [RULER_HEIGHT - 1, pedalTop, pedalBottom]) context.fillRect(0, y, width, 1);
}

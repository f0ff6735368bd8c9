// Drawing of the loop, and of the mistakes of an alignment.

import { COLORS } from "page/colors.js";
import { data } from "page/data.js";
import { clamp } from "page/numbers.js";
import { RULER_HEIGHT, viewport } from "page/roll/viewport.js";

/** @import { Mistake } from "page/data.js" */
/** @import { TimeRange } from "page/playback/player.js" */

/** @param {Mistake} mistake */
export function getMistakeColor({ type, isConfident }) {
  if (!isConfident) return COLORS.uncertain;
  if (type === "extra" || type === "rhythm") return COLORS[type];
  return type === "wrong" || type === "missed" ? COLORS.wrong : COLORS.text;
}

/**
 * A cross marks a wrong or an extra key, a ring a written key that was not played, and a line any
 * other mistake.
 * @param {CanvasRenderingContext2D} context
 * @param {Mistake} [current] It is highlighted.
 */
export function drawMistakes(context, current) {
  const radius = clamp(0.6 * viewport.rowHeight, 4.5, 7);
  /** @param {number} pitch */
  const getCenterY = (pitch) => viewport.pitchToY(pitch) + viewport.rowHeight / 2;
  context.textAlign = "left";
  for (const mistake of data.mistakes.filter(({ timeSec }) => viewport.containsTime(timeSec))) {
    const { playedPitch, scorePitch } = mistake;
    const x = viewport.timeToX(mistake.timeSec);
    if (mistake === current) {
      context.fillStyle = `${COLORS.wrong}20`;
      context.fillRect(x - 2 * radius, 0, 4 * radius, viewport.pedalTop);
    }
    const path = new Path2D();
    if (scorePitch !== null) path.arc(x, getCenterY(scorePitch), radius, 0, 2 * Math.PI);
    if (playedPitch !== null) {
      const y = getCenterY(playedPitch);
      for (const sign of [-1, 1]) {
        path.moveTo(x - radius, y - sign * radius);
        path.lineTo(x + radius, y + sign * radius);
      }
    }
    context.fillStyle = getMistakeColor(mistake);
    if (scorePitch === null && playedPitch === null) {
      context.fillRect(x - 1, 0, 2, viewport.pedalTop);
      context.fillText(mistake.type, x + 5, RULER_HEIGHT + (mistake.type === "stop" ? 10 : 24));
    }
    [context.strokeStyle, context.lineWidth] = ["#fff", 4.5];
    context.stroke(path);
    [context.strokeStyle, context.lineWidth] = [context.fillStyle, 2];
    context.stroke(path);
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {TimeRange} loop
 * @param {boolean} isActive
 */
export function drawLoopEnds(context, loop, isActive) {
  const [left, right] = getEdges(loop);
  const color = isActive ? COLORS.loop : COLORS.border;
  context.fillStyle = `${color}60`;
  context.fillRect(left, 0, right - left, RULER_HEIGHT);
  context.fillStyle = color;
  for (const x of [left, right]) {
    context.fillRect(x - 2, 0, 4, RULER_HEIGHT);
    if (isActive) context.fillRect(x, 0, 1, viewport.pedalBottom);
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {TimeRange} loop
 */
export function drawLoopBackground(context, loop) {
  const [left, right] = getEdges(loop);
  context.fillStyle = `${COLORS.loop}1c`;
  context.fillRect(left, 0, right - left, viewport.pedalTop);
}

/** @param {TimeRange} range */
function getEdges({ startSec, endSec }) {
  return [startSec, endSec].map((timeSec) => Math.round(viewport.timeToX(timeSec)));
}

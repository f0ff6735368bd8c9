// Drawing of a small plot with labeled axes.

import { COLORS } from "page/colors.js";
import { prepareCanvas } from "page/dom.js";

/**
 * @typedef {[value: number, label: string]} Tick
 *
 * @typedef {object} Plot
 * @property {"line" | "area" | "bars" | "dots"} kind
 * @property {number[]} x
 * @property {(number | null)[]} y Null leaves a gap.
 * @property {number[]} xRange
 * @property {number[]} yRange
 * @property {Tick[]} xTicks
 * @property {Tick[]} yTicks
 * @property {string} xTitle
 * @property {number} [cursorX] The position of a vertical line.
 */

/**
 * @param {number[]} values
 * @param {(value: number) => string} format
 * @returns {Tick[]}
 */
export function labelTicks(values, format = (value) => `${value}`.replace("-", "−")) {
  return values.map((value) => [value, format(value)]);
}

/**
 * Returns the function that maps a value of `plot.x` to a pixel.
 * @param {HTMLCanvasElement} canvas
 * @param {Plot} plot
 */
export function drawPlot(canvas, plot) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const context = prepareCanvas(canvas, width, height);
  const labelWidths = plot.yTicks.map(([, label]) => context.measureText(label).width);
  const [left, right] = [Math.max(...labelWidths, 24) + 8, width - 10];
  const [top, bottom] = [6, height - (plot.xTitle ? 32 : 18)];
  const toPixelX = makeScale(plot.xRange, left, right);
  const toPixelY = makeScale(plot.yRange, bottom, top);
  context.textAlign = "right";
  for (const [value, label] of plot.yTicks) {
    context.fillStyle = COLORS.grid;
    context.fillRect(left, Math.round(toPixelY(value)), right - left, 1);
    context.fillStyle = COLORS.muted;
    context.fillText(label, left - 5, toPixelY(value) + 1);
  }
  context.textAlign = "center";
  context.fillStyle = COLORS.muted;
  for (const [value, label] of plot.xTicks) context.fillText(label, toPixelX(value), bottom + 11);
  context.fillText(plot.xTitle, (left + right) / 2, bottom + 25);
  const points = plot.y.map((y, index) =>
    y === null ? null : [toPixelX(plot.x[index]), toPixelY(y)],
  );
  drawSeries(context, plot.kind, points, bottom, (right - left) / points.length);
  context.fillStyle = COLORS.text;
  if (plot.cursorX !== undefined)
    context.fillRect(Math.round(toPixelX(plot.cursorX)), top, 1, bottom - top);
  return toPixelX;
}

/**
 * @param {number[]} range
 * @param {number} firstPixel
 * @param {number} lastPixel
 */
function makeScale([low, high], firstPixel, lastPixel) {
  return (/** @type {number} */ value) =>
    firstPixel + ((value - low) / (high - low)) * (lastPixel - firstPixel);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Plot["kind"]} kind
 * @param {(number[] | null)[]} points In pixels.
 * @param {number} bottom
 * @param {number} spacing The distance between adjacent points.
 */
function drawSeries(context, kind, points, bottom, spacing) {
  context.fillStyle = context.strokeStyle = COLORS.note;
  context.lineWidth = 1.5;
  context.lineJoin = "round";
  context.beginPath();
  points.forEach((point, index) => {
    if (!point) return;
    const [x, y] = point;
    const isIsolated = !points[index - 1] && !points[index + 1];
    if (kind === "bars") context.fillRect(x - 0.4 * spacing, y, 0.8 * spacing, bottom - y);
    else if (kind === "dots" || isIsolated) context.fillRect(x - 2, y - 2, 4, 4);
    else if (points[index - 1]) context.lineTo(x, y);
    else context.moveTo(x, y);
  });
  context.stroke();
  if (kind !== "area") return;
  for (const point of [points.at(-1), points[0]]) context.lineTo(point?.[0] ?? 0, bottom);
  context.fillStyle = `${COLORS.note}38`;
  context.fill();
}

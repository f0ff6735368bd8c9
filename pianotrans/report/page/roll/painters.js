// Two ways to fill spans of the roll's rows: one is exact, and the other fast for many spans.

import { viewport } from "page/roll/viewport.js";

/**
 * @typedef {object} Painter
 * @property {(pitch: number, left: number, right: number, color: string) => void} fillRow
 * @property {() => void} [flush]
 */

const PITCH_COUNT = 128;
/** @type {Map<string, number>} */
const pixelByColor = new Map();
const bitmapContext = /** @type {OffscreenCanvasRenderingContext2D} */ (
  new OffscreenCanvas(1, PITCH_COUNT).getContext("2d")
);

/**
 * @param {CanvasRenderingContext2D} context
 * @returns {Painter}
 */
export function createRectanglePainter(context) {
  const height = Math.max(Math.round(viewport.rowHeight) - 1, 1);
  return {
    fillRow(pitch, left, right, color) {
      context.fillStyle = color;
      context.fillRect(left, Math.round(viewport.pitchToY(pitch)), right - left, height);
    },
  };
}

/**
 * Paints into a bitmap with one line for each pitch, which `flush` stretches over the roll.
 * @param {CanvasRenderingContext2D} context
 * @returns {Painter}
 */
export function createBitmapPainter(context) {
  const { width } = viewport;
  const image = new ImageData(width, PITCH_COUNT);
  const pixels = new Int32Array(image.data.buffer);
  return {
    fillRow(pitch, left, right, color) {
      const offset = (PITCH_COUNT - 1 - pitch) * width;
      const pixel = pixelByColor.get(color) ?? convertColor(color);
      for (let x = Math.max(left, 0); x < right && x < width; x++) pixels[offset + x] = pixel;
    },
    flush() {
      bitmapContext.canvas.width = width;
      bitmapContext.putImageData(image, 0, 0);
      const top = viewport.pitchToY(PITCH_COUNT - 1);
      context.imageSmoothingEnabled = false;
      context.drawImage(bitmapContext.canvas, 0, top, width, PITCH_COUNT * viewport.rowHeight);
    },
  };
}

/**
 * Returns a CSS color as the value of a pixel, and caches it.
 * @param {string} color
 */
function convertColor(color) {
  bitmapContext.fillStyle = color;
  bitmapContext.fillRect(0, 0, 1, 1);
  const [pixel] = new Int32Array(bitmapContext.getImageData(0, 0, 1, 1).data.buffer);
  pixelByColor.set(color, pixel);
  return pixel;
}

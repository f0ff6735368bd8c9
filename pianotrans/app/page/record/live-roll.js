// The notes of the last seconds, rising from a keyboard.

import { COLORS } from "page/colors.js";
import { getElement, getTypedElement, prepareCanvas, setText } from "page/dom.js";
import { formatCount } from "page/formats.js";

/** @typedef {[timeSec: number, kind: string, pitch: number, velocity: number]} LiveEvent */

const [LOWEST_PITCH, HIGHEST_PITCH, WHITE_KEY_COUNT] = [21, 108, 52];
const PIXELS_PER_SEC = 70;
const MAX_KEYBOARD_HEIGHT = 84;
/** The center of each pitch class's key, in white keys from the left edge of C. */
const KEY_CENTERS = [0.5, 0.95, 1.5, 2.05, 2.5, 3.5, 3.9, 4.5, 5, 5.5, 6.1, 6.5];

const canvas = getTypedElement("live-roll", HTMLCanvasElement);
/** @type {{pitch: number, velocity: number, onsetSec: number, endSec: number}[]} */
let notes = [];
let noteCount = 0;

/** @param {number} pitch */
const isBlackKey = (pitch) => KEY_CENTERS[pitch % 12] % 1 !== 0.5;

/** @param {LiveEvent[]} events */
export function addEvents(events) {
  for (const [timeSec, kind, pitch, velocity] of events) {
    const held = notes.findLast((note) => note.pitch === pitch && note.endSec === Infinity);
    if (held && kind.startsWith("note")) held.endSec = timeSec;
    if (kind !== "note_on") continue;
    notes.push({ pitch, velocity, onsetSec: timeSec, endSec: Infinity });
    setText(getElement("note-count"), formatCount(++noteCount, "note"));
  }
}

/** @param {number} timeSec */
export function drawLiveRoll(timeSec) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const context = prepareCanvas(canvas, width, height);
  const keyWidth = width / WHITE_KEY_COUNT;
  const keyboardHeight = Math.min(MAX_KEYBOARD_HEIGHT, 5 * keyWidth, height / 2);
  const keyboardY = height - keyboardHeight;
  /** @param {number} pitch */
  const getSpan = (pitch) => {
    const center = 7 * Math.floor(pitch / 12) + KEY_CENTERS[pitch % 12] - 12;
    const spanWidth = isBlackKey(pitch) ? 0.62 * keyWidth : keyWidth - 1;
    return [center * keyWidth - spanWidth / 2, spanWidth];
  };
  /** @param {number} eventSec */
  const toY = (eventSec) => keyboardY - Math.max(timeSec - eventSec, 0) * PIXELS_PER_SEC;
  notes = notes.filter((note) => toY(note.endSec) > 0);
  context.fillStyle = COLORS.note;
  for (const { pitch, velocity, onsetSec, endSec } of notes) {
    const [x, spanWidth] = getSpan(pitch);
    context.globalAlpha = 0.35 + Math.min(velocity / 150, 0.65);
    context.beginPath();
    context.roundRect(x, toY(onsetSec), spanWidth, Math.max(toY(endSec) - toY(onsetSec), 3), 3);
    context.fill();
  }
  context.globalAlpha = 1;
  context.fillStyle = COLORS.border;
  context.fillRect(0, keyboardY - 1, width, keyboardHeight + 1);
  const held = new Set(notes.filter((note) => note.endSec === Infinity).map((note) => note.pitch));
  for (const isBlack of [false, true]) {
    for (let pitch = LOWEST_PITCH; pitch <= HIGHEST_PITCH; pitch++) {
      if (isBlackKey(pitch) !== isBlack) continue;
      const [x, spanWidth] = getSpan(pitch);
      context.fillStyle = held.has(pitch) ? COLORS.note : isBlack ? COLORS.text : "#fff";
      context.fillRect(x, keyboardY, spanWidth, keyboardHeight * (isBlack ? 0.62 : 1));
    }
  }
}

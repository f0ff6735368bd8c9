// The visible part of the piano roll, and conversion between its pixels, times and pitches.

import { data, HIGHEST_PITCH, LOWEST_PITCH } from "page/data.js";
import { clamp } from "page/numbers.js";

export const KEYBOARD_WIDTH = 44;
export const RULER_HEIGHT = 28;
export const PEDAL_HEIGHT = 26;
const TIME_AXIS_HEIGHT = 18;
const DEFAULT_PIXELS_PER_SEC = 80;
const MIN_SPAN_SEC = 0.5;
const MIN_ROW_COUNT = 8;
const REVEAL_MARGIN = 0.08; // A fraction of the span.

const pitches = [...data.notes.pitch, ...data.mistakes.flatMap((x) => x.scorePitch ?? [])];
/** The edges of the rows that hold the notes. The row of a pitch extends from it to pitch + 1. */
export const NOTE_RANGE = {
  low: pitches.reduce((a, b) => Math.min(a, b), 53),
  high: pitches.reduce((a, b) => Math.max(a, b), 76) + 1,
};
const LOW_LIMIT = Math.min(NOTE_RANGE.low, LOWEST_PITCH);
const HIGH_LIMIT = Math.max(NOTE_RANGE.high, HIGHEST_PITCH + 1);
export const DURATION_SEC = data.endSec - data.startSec;

/** It dispatches "reveal" with a time as its `detail`, so that another view can follow. */
class Viewport extends EventTarget {
  width = 0;
  height = 0;
  startSec = data.startSec;
  spanSec = DURATION_SEC;
  /** The fractional pitch at the top edge of the note area. */
  topPitch = HIGH_LIMIT;
  rowCount = HIGH_LIMIT - LOW_LIMIT;
  /** Scrolling by hand clears this until the next seek. */
  followsPlayhead = true;

  get endSec() {
    return this.startSec + this.spanSec;
  }

  get centerSec() {
    return this.startSec + this.spanSec / 2;
  }

  get pixelsPerSec() {
    return (this.width - KEYBOARD_WIDTH) / this.spanSec;
  }

  get rowHeight() {
    return (this.pedalTop - RULER_HEIGHT) / this.rowCount;
  }

  get pedalTop() {
    return this.pedalBottom - PEDAL_HEIGHT;
  }

  get pedalBottom() {
    return this.height - TIME_AXIS_HEIGHT;
  }

  /** The values on which a drawing of the roll depends. */
  get state() {
    const { width, height, startSec, spanSec, topPitch, rowCount } = this;
    return [width, height, startSec, spanSec, topPitch, rowCount, devicePixelRatio];
  }

  /**
   * The first call also sets the default zoom.
   * @param {number} width
   * @param {number} height
   */
  resize(width, height) {
    if (!this.width) {
      this.setTimeRange(this.startSec, (width - KEYBOARD_WIDTH) / DEFAULT_PIXELS_PER_SEC);
      this.#showAllPitches();
    }
    [this.width, this.height] = [width, height];
  }

  /** @param {number} timeSec */
  timeToX(timeSec) {
    return KEYBOARD_WIDTH + (timeSec - this.startSec) * this.pixelsPerSec;
  }

  /** @param {number} x */
  xToTime(x) {
    return this.startSec + (x - KEYBOARD_WIDTH) / this.pixelsPerSec;
  }

  /**
   * Returns the top of the row of `pitch`.
   * @param {number} pitch
   */
  pitchToY(pitch) {
    return RULER_HEIGHT + (this.topPitch - pitch - 1) * this.rowHeight;
  }

  /**
   * Returns a fractional pitch, whose floor is the row at `y`.
   * @param {number} y
   */
  yToPitch(y) {
    return this.topPitch - (y - RULER_HEIGHT) / this.rowHeight;
  }

  /** @param {number} timeSec */
  containsTime(timeSec) {
    return timeSec >= this.startSec && timeSec <= this.endSec;
  }

  /** @param {number} startSec */
  setTimeRange(startSec, spanSec = this.spanSec) {
    this.spanSec = clampSpan(spanSec);
    this.startSec = clamp(startSec, data.startSec, data.endSec - this.spanSec);
  }

  /** @param {number} topPitch */
  setPitchRange(topPitch, rowCount = this.rowCount) {
    this.rowCount = clampRowCount(rowCount);
    this.topPitch = clamp(topPitch, LOW_LIMIT + this.rowCount, HIGH_LIMIT);
  }

  /**
   * Moves the content by a distance in pixels.
   * @param {number} deltaX
   * @param {number} deltaY
   */
  pan(deltaX, deltaY) {
    this.followsPlayhead &&= deltaX === 0;
    this.setTimeRange(this.startSec - deltaX / this.pixelsPerSec);
    this.setPitchRange(this.topPitch + deltaY / this.rowHeight);
  }

  /**
   * @param {number} factor Over 1 to zoom in.
   * @param {number} anchorSec This time keeps its position.
   */
  zoomTime(factor, anchorSec) {
    const spanSec = clampSpan(this.spanSec / factor);
    this.setTimeRange(anchorSec - ((anchorSec - this.startSec) * spanSec) / this.spanSec, spanSec);
  }

  /**
   * @param {number} factor Over 1 to zoom in.
   * @param {number} anchorPitch This pitch keeps its position.
   */
  zoomPitch(factor, anchorPitch = this.topPitch - this.rowCount / 2) {
    const rowCount = clampRowCount(this.rowCount / factor);
    const rowsAbove = ((this.topPitch - anchorPitch) * rowCount) / this.rowCount;
    this.setPitchRange(anchorPitch + rowsAbove, rowCount);
  }

  showAll() {
    this.setTimeRange(data.startSec, DURATION_SEC);
    this.#showAllPitches();
  }

  /**
   * Centers a time and a pitch, each unless it is well within view.
   * @param {number} timeSec
   * @param {number} [pitch]
   */
  reveal(timeSec, pitch) {
    this.dispatchEvent(new CustomEvent("reveal", { detail: timeSec }));
    if (Math.abs(timeSec - this.centerSec) > (0.5 - REVEAL_MARGIN) * this.spanSec) {
      this.setTimeRange(timeSec - this.spanSec / 2);
    }
    if (pitch === undefined) return;
    if (pitch + 1 > this.topPitch || pitch < this.topPitch - this.rowCount) {
      this.setPitchRange(pitch + this.rowCount / 2);
    }
  }

  /**
   * Scrolls, and zooms out if necessary, until a range is in view.
   * @param {number} startSec
   * @param {number} endSec
   */
  revealRange(startSec, endSec) {
    if (this.containsTime(startSec) && this.containsTime(endSec)) return;
    const spanSec = Math.max(this.spanSec, (endSec - startSec) * (1 + 2 * REVEAL_MARGIN));
    this.setTimeRange((startSec + endSec - spanSec) / 2, spanSec);
  }

  #showAllPitches() {
    this.setPitchRange(NOTE_RANGE.high + 2, NOTE_RANGE.high - NOTE_RANGE.low + 4);
  }
}

/** @param {number} spanSec */
const clampSpan = (spanSec) => Math.min(Math.max(spanSec, MIN_SPAN_SEC), DURATION_SEC);
/** @param {number} rowCount */
const clampRowCount = (rowCount) => clamp(rowCount, MIN_ROW_COUNT, HIGH_LIMIT - LOW_LIMIT);

export const viewport = new Viewport();

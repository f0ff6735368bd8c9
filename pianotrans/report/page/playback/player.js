// The playhead, the loop, and playback of the recording, the transcription or both.

import { data } from "page/data.js";
import { editor } from "page/editing/editor.js";
import { addListener, requestFrame } from "page/frames.js";
import { showNotice } from "page/notices.js";
import { clamp } from "page/numbers.js";
import { loadSource, recordingElement, silenceElement } from "page/playback/media.js";
import { Synthesizer } from "page/playback/synthesizer.js";

/** @import { Press, Strike } from "page/editing/items.js" */
/** @typedef {"recording" | "transcription" | "both"} Source */
/** @typedef {{startSec: number, endSec: number}} TimeRange */

const UPDATE_INTERVAL_MS = 15;
const END_MARGIN_SEC = 0.05; // A range ends this early, since buffered sound outlasts a seek.
const MIN_LOOP_SEC = 0.2;

class Player extends EventTarget {
  isPlaying = false;
  /** @type {Source} */
  source = data.audioStartSec === null ? "transcription" : "recording";
  rate = 1;
  /** @type {TimeRange | null} It stays defined while `isLooping` is false. */
  loop = null;
  isLooping = false;
  /** @type {Synthesizer | undefined} */
  synthesizer;
  /** The playhead when paused, or when playback last started. */
  #positionSec = data.startSec;
  #startTimestampMs = 0;
  /** @type {(TimeRange & {returnSec: number}) | null} */
  #excerpt = null;
  #timer = 0;

  get timeSec() {
    if (!this.isPlaying) return this.#positionSec;
    const timeSec =
      this.source === "transcription"
        ? this.#positionSec + (this.rate * (performance.now() - this.#startTimestampMs)) / 1000
        : (data.audioStartSec ?? 0) + recordingElement.currentTime;
    return clamp(timeSec, this.#positionSec, this.range.endSec);
  }

  get mediaElement() {
    return this.source === "transcription" ? silenceElement : recordingElement;
  }

  get activeLoop() {
    return this.isLooping ? this.loop : null;
  }

  /** @returns {TimeRange} The excerpt, the loop or the whole piece. */
  get range() {
    return this.#excerpt ?? this.activeLoop ?? data;
  }

  play() {
    if (this.isPlaying) return;
    this.isPlaying = true;
    this.#timer = setInterval(() => this.#update(), UPDATE_INTERVAL_MS);
    this.#restart(this.#positionSec);
  }

  pause() {
    this.#positionSec = this.#excerpt?.returnSec ?? this.timeSec;
    this.#excerpt = null;
    this.isPlaying = false;
    clearInterval(this.#timer);
    this.mediaElement.pause();
    this.synthesizer?.stop();
    requestFrame();
  }

  /**
   * Plays a range once, and then returns the playhead.
   * @param {number} startSec
   * @param {number} endSec
   */
  playExcerpt(startSec, endSec) {
    this.pause();
    this.#excerpt = { ...clampRange(startSec, endSec), returnSec: this.#positionSec };
    this.#positionSec = this.#excerpt.startSec;
    this.play();
  }

  /**
   * Moves the playhead. A time outside the loop turns looping off.
   * @param {number} timeSec
   */
  seek(timeSec) {
    if (this.#excerpt) this.pause();
    const positionSec = clamp(timeSec, data.startSec, data.endSec);
    this.isLooping &&= this.isInRange(positionSec);
    if (positionSec >= data.endSec - END_MARGIN_SEC) this.pause();
    this.#restart(positionSec);
    this.dispatchEvent(new Event("seek"));
  }

  /**
   * Returns whether playback passes through `timeSec`.
   * @param {number} timeSec
   */
  isInRange(timeSec) {
    return timeSec >= this.range.startSec && timeSec < this.range.endSec;
  }

  /** @param {Source} source */
  setSource(source) {
    const [timeSec, previousElement] = [this.timeSec, this.mediaElement];
    this.source = source;
    if (previousElement !== this.mediaElement) previousElement.pause();
    this.#restart(timeSec);
  }

  /** @param {number} rate */
  setRate(rate) {
    const { timeSec } = this;
    this.rate = rate;
    this.#restart(timeSec);
  }

  /**
   * Loops between two times, in either order.
   * @param {number} firstSec
   * @param {number} secondSec
   */
  setLoop(firstSec, secondSec) {
    const startSec = Math.min(firstSec, secondSec, data.endSec - MIN_LOOP_SEC);
    const loop = clampRange(startSec, Math.max(firstSec, secondSec, startSec + MIN_LOOP_SEC));
    this.#updateLoop(loop, true);
  }

  /** @param {boolean} isLooping */
  setLooping(isLooping) {
    this.#updateLoop(this.loop, isLooping);
  }

  /**
   * Sounds a note, unless the piece is playing.
   * @param {Strike | Press} item
   */
  audition(item) {
    if ("pitch" in item && !this.isPlaying) this.#resumeSynthesizer().audition(item);
  }

  /**
   * @param {TimeRange | null} loop
   * @param {boolean} isLooping
   */
  #updateLoop(loop, isLooping) {
    if (this.#excerpt) this.pause();
    const { timeSec } = this;
    [this.loop, this.isLooping] = [loop, isLooping];
    this.#restart(isLooping && !this.isInRange(timeSec) ? this.range.startSec : timeSec);
  }

  #resumeSynthesizer() {
    this.synthesizer ??= new Synthesizer();
    this.synthesizer.context.resume();
    return this.synthesizer;
  }

  /**
   * Moves the playhead, and if playing, starts the sound there with the current settings.
   * @param {number} timeSec
   */
  #restart(timeSec) {
    this.#positionSec = timeSec;
    requestFrame();
    if (!this.isPlaying) return;
    if (this.#isAtEnd(timeSec) || !this.isInRange(timeSec)) this.#positionSec = this.range.startSec;
    this.synthesizer?.stop();
    if (this.source !== "recording") this.#resumeSynthesizer();
    const element = this.mediaElement;
    loadSource(element);
    if (element === recordingElement) {
      element.playbackRate = this.rate;
      element.currentTime = this.#positionSec - (data.audioStartSec ?? 0);
    }
    element.play().catch((error) => {
      if (error.name === "AbortError" || element === silenceElement) return;
      this.pause();
      showNotice(`This browser cannot play the recording: ${error.message}`);
    });
    this.#startTimestampMs = performance.now();
  }

  #update() {
    const { timeSec } = this;
    if (this.#isAtEnd(timeSec) || this.mediaElement.ended) {
      if (this.range === this.loop) this.#restart(this.loop.startSec);
      else this.pause();
    } else if (this.source !== "recording" && timeSec > this.#positionSec) {
      // The synthesizer waits for the clock to advance, since a seek in the recording takes time.
      this.synthesizer?.update(editor.sequence.notes, timeSec, this.range.endSec, this.rate);
    }
  }

  /** @param {number} timeSec */
  #isAtEnd(timeSec) {
    const marginSec = this.source === "transcription" ? 0 : END_MARGIN_SEC * this.rate;
    return timeSec >= this.range.endSec - marginSec;
  }
}

/**
 * @param {number} startSec
 * @param {number} endSec
 */
function clampRange(startSec, endSec) {
  return { startSec: Math.max(startSec, data.startSec), endSec: Math.min(endSec, data.endSec) };
}

export const player = new Player();

// Media keys, headphones and the browser's own controls act on the element.
for (const element of [recordingElement, silenceElement]) {
  addListener(element, "pause", () => {
    const isExternal = element.paused && !element.ended && player.isPlaying;
    if (isExternal && element === player.mediaElement) player.pause();
  });
  addListener(element, "play", () => {
    if (element.paused) return;
    if (element !== player.mediaElement) element.pause();
    player.play();
  });
}
editor.addEventListener("change", () => player.synthesizer?.stop());
addEventListener("pagehide", () => player.pause());

// Typed text, which is committed before any other action can change what it applies to.

import { addListener } from "page/frames.js";

/** @type {{input: HTMLInputElement, commit: () => void} | null} */
let pending = null;
/** @type {HTMLInputElement | null} */
let interruptedField = null;

/**
 * Calls `commit` once for each value that is typed into `input`.
 * @param {HTMLInputElement} input
 * @param {() => void} commit
 */
export function addField(input, commit) {
  addListener(input, "focus", () => input.select());
  addListener(input, "input", () => {
    pending = { input, commit };
  });
  addListener(input, "change", commitTypedText);
  addListener(input, "blur", commitTypedText);
}

function commitTypedText() {
  const field = pending;
  pending = null;
  field?.commit();
}

/** Commits the typed text, as the first step of a key's or a pointer's action. */
export function interruptTyping() {
  interruptedField = pending?.input ?? null;
  commitTypedText();
}

/** Returns the field whose text the current action has committed. */
export function getInterruptedField() {
  return interruptedField;
}

/**
 * Shows `text` in `input`, unless the user is typing there.
 * @param {HTMLInputElement} input
 * @param {string} text
 */
export function setFieldText(input, text) {
  if (pending?.input === input || input.value === text) return;
  input.value = text;
  if (document.activeElement === input) input.select();
}

/**
 * Returns the value of text such as `65.2`, `65,2` or `1:05.2`, or NaN.
 * @param {string} text
 */
export function parseSeconds(text) {
  const match = /^(?:(\d+):)?(\d+\.?\d*|\.\d+)$/.exec(text.trim().replace(",", "."));
  return match ? 60 * Number(match[1] ?? 0) + Number(match[2]) : Number.NaN;
}

// A touch on the roll moves no focus, so the field gets neither "change" nor "blur".
addEventListener(
  "pointerdown",
  (event) => {
    if (event.target !== pending?.input) interruptTyping();
  },
  { capture: true },
);
addEventListener("pagehide", commitTypedText);

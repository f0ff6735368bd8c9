// Dispatch of key presses to commands, and the list of shortcuts.

import { COMMAND_GROUPS, COMMANDS, isCommandEnabled } from "page/commands.js";
import { appendElement, getElement } from "page/dom.js";
import { editor } from "page/editing/editor.js";
import { interruptTyping } from "page/fields.js";
import { addListener, renderFrame } from "page/frames.js";

/** @type {Record<string, string>} */
const KEY_NAMES = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };
const ACTIVATION_KEYS = /^(Space|Enter)$/;
const CHOICE_KEYS = /^(Shift\+)?(Home|End|[←→↑↓\d])$/;
const NUMBER_FIELD_KEYS = /^(Shift\+)?(Enter|Home|End|Delete|Backspace|Ctrl\+A|[←→↑↓\d.,:+-])$/;

/** @type {Map<string, {command: import("page/commands.js").Command, direction: number}>} */
const bindings = new Map();

// A control that was clicked keeps the focus, but its user expects Space to play.
let isFocusFromPointer = false;

export function installShortcuts() {
  for (const command of Object.values(COMMANDS)) {
    for (const key of command.keys) bindings.set(key, { command, direction: 1 });
    for (const key of command.reverseKeys ?? []) bindings.set(key, { command, direction: -1 });
  }
  addListener(document, "pointerdown", () => {
    isFocusFromPointer = true;
  });
  addListener(document, "keydown", handleKey);
  // Firefox activates a button on the release of Space, even if the press was canceled.
  addListener(document, "keyup", (event) => {
    if (event.key === " " && !isNativeKey(event, "Space")) event.preventDefault();
  });
  renderShortcutList();
}

/** @param {KeyboardEvent} event */
function handleKey(event) {
  if (event.key === "Tab") isFocusFromPointer = false;
  const key = formatKey(event);
  const binding = bindings.get(key);
  if (!binding || event.defaultPrevented || isNativeKey(event, key)) return;
  const { command, direction } = binding;
  interruptTyping();
  if (!isCommandEnabled(command) || !(command.isGlobal || isWorkspaceActive())) return;
  event.preventDefault();
  if (event.repeat && key === "Space") return;
  editor.runKeyAction(() => command.run(direction), event.repeat);
  // If the command hides the focused control, the focus must move before the next key arrives.
  if (getElement("inspector").contains(document.activeElement)) renderFrame();
}

/**
 * Returns text such as `Ctrl+Shift+Z`. A symbol has no modifier that was needed to type it.
 * @param {KeyboardEvent} event
 */
function formatKey({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  const isSymbol = /^[^a-z ]$/i.test(key);
  if (isSymbol && altKey) return key; // AltGr, or Option.
  const name = KEY_NAMES[key] ?? (key.length === 1 ? key.toUpperCase() : key);
  const modifiers = [
    (ctrlKey || metaKey) && "Ctrl",
    altKey && "Alt",
    shiftKey && !isSymbol && "Shift",
  ];
  return [...modifiers.filter(Boolean), name].join("+");
}

/**
 * Returns whether the focused control should handle `key` itself.
 * @param {KeyboardEvent} event
 * @param {string} key
 */
function isNativeKey({ target }, key) {
  if (!(target instanceof Element)) return false;
  if (target.closest("dialog")) return true;
  if (target.matches("input[inputmode]")) return NUMBER_FIELD_KEYS.test(key);
  if (target.matches("input[type=text]")) return key !== "Ctrl+S";
  if (target.matches("input[type=radio], select") && CHOICE_KEYS.test(key)) return true;
  const isControl = target.matches("a, button, input, select, summary");
  return isControl && !isFocusFromPointer && ACTIVATION_KEYS.test(key);
}

/** Keys must not edit a roll that is out of view, when their user means to scroll. */
function isWorkspaceActive() {
  const { top, bottom } = getElement("stage").getBoundingClientRect();
  const isRollInView = bottom > 0 && top < innerHeight;
  return isRollInView || getElement("workspace").contains(document.activeElement);
}

function renderShortcutList() {
  for (const [title, commands] of Object.entries(COMMAND_GROUPS)) {
    const section = appendElement(getElement("shortcuts"), "section");
    appendElement(section, "h3", { textContent: `${title} by keyboard` });
    const list = appendElement(section, "dl");
    for (const { description, keys, reverseKeys = [] } of Object.values(commands)) {
      if (!keys.length) continue;
      appendElement(list, "dt", { textContent: description });
      const definition = appendElement(list, "dd");
      for (const textContent of [keys[0], ...reverseKeys]) {
        appendElement(definition, "kbd", { textContent });
      }
    }
  }
}

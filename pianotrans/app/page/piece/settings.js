// The piece's settings, and the controls with a `data-setting`. Their values are JSON.

import { editor } from "page/editing/editor.js";
import { isEqual } from "page/editing/sequence.js";
import { addField, setFieldText } from "page/fields.js";
import { addListener, addRenderer } from "page/frames.js";

/** @typedef {Record<string, unknown>} Settings Null returns a setting to its default. */

/** @param {string} name */
export function getSetting(name) {
  return editor.sequence.settings.get(name) ?? null;
}

/**
 * Changes `settings` as one undo step.
 * @param {Settings} settings
 */
export function commitSettings(settings) {
  const change = Object.entries(settings).filter(([name, x]) => !isEqual(x, getSetting(name)));
  if (change.length) editor.commit(change);
}

/**
 * Replaces the options of a setting's list.
 * @param {string} name
 * @param {[value: unknown, label: string][]} options
 */
export function setOptions(name, options) {
  const select = document.querySelector(`select[data-setting=${name}]`);
  if (!(select instanceof HTMLSelectElement)) throw new TypeError(`${name} has no select element`);
  select.length = options.length; // The elements are kept, since the list may be open.
  options.forEach(([value, text], index) => {
    Object.assign(select.options[index], { value: JSON.stringify(value), text });
  });
  showValue(select, getSetting(name));
}

/** @param {(name: string, value: unknown) => Settings} listSideEffects The settings that it outdates. */
export function installSettingControls(listSideEffects) {
  for (const control of document.querySelectorAll("[data-setting]")) {
    if (!(control instanceof HTMLInputElement || control instanceof HTMLSelectElement)) continue;
    const name = control.dataset.setting ?? "";
    const commit = () => {
      const value = readValue(control);
      commitSettings({ ...listSideEffects(name, value), [name]: value });
    };
    if (control instanceof HTMLInputElement && control.type === "text") addField(control, commit);
    else addListener(control, "change", commit);
    addRenderer(
      () => showValue(control, getSetting(name)),
      () => [editor.sequence],
    );
  }
}

/** @param {HTMLInputElement | HTMLSelectElement} control */
function readValue(control) {
  if (control instanceof HTMLSelectElement) return JSON.parse(control.value);
  if (control.type === "text") return control.value.trim() || null;
  return JSON.parse((control.checked ? control.dataset.on : control.dataset.off) ?? "null");
}

/**
 * @param {HTMLInputElement | HTMLSelectElement} control
 * @param {unknown} value
 */
function showValue(control, value) {
  const text = JSON.stringify(value);
  if (control instanceof HTMLSelectElement) {
    if (![...control.options].some((x) => x.value === text))
      control.add(new Option(`${value}`, text));
    control.value = text;
  } else if (control.type === "text") {
    setFieldText(control, `${value ?? ""}`);
  } else {
    control.checked = text === (control.dataset.on ?? "null");
  }
}

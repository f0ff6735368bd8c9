// A brief message about the result of an action.

import { getElement } from "page/dom.js";

const TIMEOUT_MS = 4000;
let timer = 0;

/** @param {string} text */
export function showNotice(text) {
  const notice = getElement("notice");
  notice.textContent = text;
  clearTimeout(timer);
  timer = setTimeout(() => notice.replaceChildren(), TIMEOUT_MS);
}

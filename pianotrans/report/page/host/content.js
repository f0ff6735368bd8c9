// The page's content, from the attachments of the HTML file.
//
// The modules of `page/host/` are the interface between the shared modules and their host. The
// app's import map replaces both with modules that have the same exports, and use its server.

import { getElement } from "page/dom.js";

/** @import { PageData } from "page/data.js" */

/** @returns {Promise<PageData>} */
export async function loadData() {
  return JSON.parse(getElement("data").textContent);
}

export function getAudioUrl() {
  return URL.createObjectURL(new Blob([decodeAttachment("audio")], { type: "audio/mpeg" }));
}

/** Returns the zlib stream of the activations. */
export async function loadActivations() {
  return new Blob([decodeAttachment("activations")]);
}

/** @param {"activations" | "audio" | "mid" | "json"} name */
export function decodeAttachment(name) {
  const text = atob(getElement(`${name}-attachment`).textContent);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

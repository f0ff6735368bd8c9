// Files that are dropped on the page or chosen, and the progress of their upload.

import { makeUrl, OFFLINE_MESSAGE, pieceId } from "app/api.js";
import { appendAction, pieceList } from "app/cards.js";
import { appendElement, getElement, getTypedElement } from "page/dom.js";
import { formatCount } from "page/formats.js";

const FORM_OVERHEAD_BYTES = 1024; // For each file.

export function installUploads() {
  const input = getTypedElement("file-input", HTMLInputElement);
  getElement("choose").onclick = () => input.click();
  input.onchange = () => {
    uploadFiles([...(input.files ?? [])]);
    input.value = "";
  };
  document.ondragover = (event) => {
    event.preventDefault();
    document.body.classList.add("is-dropping");
  };
  document.ondragleave = () => document.body.classList.remove("is-dropping");
  document.ondrop = (event) => {
    event.preventDefault();
    document.body.classList.remove("is-dropping");
    uploadFiles([...(event.dataTransfer?.files ?? [])]);
  };
}

/**
 * On a lesson's page, the files are its takes. A single new piece opens once it is ready.
 * @param {File[]} files
 */
function uploadFiles(files) {
  if (!files.length) return;
  const name = files.length > 1 ? formatCount(files.length, "file") : files[0].name;
  const { maxUploadBytes } = pieceList.listing;
  if (files.reduce((sum, file) => sum + file.size + FORM_OVERHEAD_BYTES, 0) > maxUploadBytes) {
    return showRefusal(`${name}: over the limit of ${maxUploadBytes / 2 ** 30} GiB for one drop`);
  }
  const form = new FormData();
  for (const file of files) form.append("files", file);
  const request = new XMLHttpRequest(); // Unlike `fetch`, it reports the upload's progress.
  const card = appendCard("running", name, "Copying to the library…", "Cancel", () =>
    request.abort(),
  );
  const progress = appendElement(/** @type {Element} */ (card.firstElementChild), "progress");
  request.upload.onprogress = ({ loaded, total }) =>
    Object.assign(progress, { max: total, value: loaded });
  request.onloadend = () => card.remove();
  request.onerror = () => showRefusal(`${name}: it could not be read, or ${OFFLINE_MESSAGE}`);
  request.onload = () => {
    /** @type {{ids?: string[], errors?: string[], error?: string}} */
    const { ids = [], errors = [], error } = request.response ?? { error: OFFLINE_MESSAGE };
    for (const message of error ? [error] : errors) showRefusal(message);
    const topIds = ids.filter((id) => pieceId || !id.includes("/"));
    pieceList.awaitedId = !pieceId && topIds.length === 1 && !errors.length ? topIds[0] : null;
    pieceList.refresh();
  };
  request.open("POST", makeUrl("api/pieces", { id: pieceId }));
  request.responseType = "json";
  request.send(form);
}

/** @param {string} message */
export function showRefusal(message) {
  const card = appendCard("failed", "Not added", message, "Dismiss", () => card.remove());
}

/**
 * @param {string} status
 * @param {string} title
 * @param {string} message
 * @param {string} actionLabel
 * @param {() => void} action
 */
function appendCard(status, title, message, actionLabel, action) {
  const card = appendElement(getElement("uploads"), "li", { className: `card ${status}` });
  const body = appendElement(card, "div");
  appendElement(body, "span", { className: "title", textContent: title });
  appendElement(body, "p", { textContent: message });
  appendAction(appendElement(card, "div", { className: "actions" }), actionLabel, action);
  return card;
}

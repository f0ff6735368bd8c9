// The page's audio elements, whose sources are created on first use.

import { getTypedElement } from "page/dom.js";
import { getAudioUrl } from "page/host/content.js";

const SILENCE_RATE = 8000;
const SILENCE_BYTES = 2 * 10 * SILENCE_RATE; // Browsers give no media keys to a shorter clip.

export const recordingElement = getTypedElement("recording", HTMLAudioElement);
/** It loops while only the synthesizer sounds, since media keys reach only media elements. */
export const silenceElement = getTypedElement("silence", HTMLAudioElement);

/** @param {HTMLAudioElement} element */
export function loadSource(element) {
  if (element.src) return;
  element.src =
    element === recordingElement ? getAudioUrl() : URL.createObjectURL(createSilentWav());
}

function createSilentWav() {
  const parts = [
    ...["RIFF", Uint32Array.of(36 + SILENCE_BYTES), "WAVEfmt ", Uint32Array.of(16)],
    ...[
      Uint16Array.of(1, 1),
      Uint32Array.of(SILENCE_RATE, 2 * SILENCE_RATE),
      Uint16Array.of(2, 16),
    ],
    ...["data", Uint32Array.of(SILENCE_BYTES), new Uint8Array(SILENCE_BYTES)],
  ];
  return new Blob(parts, { type: "audio/wav" });
}

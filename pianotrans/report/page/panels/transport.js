// The clock, and the controls for the source, the speed and the loop's bars.

import { findBarIndex } from "page/bars.js";
import { data } from "page/data.js";
import { getElement, getTypedElement, setText } from "page/dom.js";
import { addField, setFieldText } from "page/fields.js";
import { formatTime } from "page/formats.js";
import { addListener, addRenderer } from "page/frames.js";
import { listPasses, loopBarIndices, loopBarNumbers } from "page/playback/loops.js";
import { player } from "page/playback/player.js";

/** @import { Source } from "page/playback/player.js" */

export function installTransport() {
  addRenderer(() => {
    setText(getElement("play"), player.isPlaying ? "Pause" : "Play");
    setText(getElement("clock"), `${formatTime(player.timeSec, 1)} / ${formatTime(data.endSec)}`);
  });
  installSettings();
  installLoopFields();
}

// The controls have `autocomplete="off"`, and show only the player's state. The history entry keeps
// that state across a reload, or a return with Back.
function installSettings() {
  const speed = getTypedElement("speed", HTMLSelectElement);
  const radios = [...getElement("sources").querySelectorAll("input")];
  const storeSettings = () =>
    history.replaceState({ source: player.source, rate: player.rate }, "");
  for (let percent = 100; percent >= 25; percent -= 5) {
    speed.add(new Option(`${percent}%`, `${percent / 100}`));
  }
  addListener(speed, "change", () => {
    player.setRate(Number(speed.value));
    storeSettings();
  });
  for (const radio of radios) {
    const source = /** @type {Source} */ (radio.value);
    radio.disabled = data.audioStartSec === null && source !== "transcription";
    if (!radio.disabled && history.state?.source === source) player.setSource(source);
    addListener(radio, "change", () => {
      player.setSource(source);
      storeSettings();
    });
  }
  player.setRate(history.state?.rate ?? 1);
  addRenderer(
    () => {
      speed.value = `${player.rate}`;
      for (const radio of radios) radio.checked = radio.value === player.source;
    },
    () => [player.source, player.rate],
  );
}

function installLoopFields() {
  const fields = ["loop-first", "loop-last"].map((id) => getTypedElement(id, HTMLInputElement));
  const passSelect = getTypedElement("loop-pass", HTMLSelectElement);
  /** @type {[number, number][]} */
  let passes = [];
  const renderFields = () => {
    const numbers = data.bars.map((bar) => bar.number).sort((a, b) => a - b);
    getElement("loop-bars").hidden = !numbers.length;
    if (!numbers.length) return;
    const times = player.loop ? [player.loop.startSec, player.loop.endSec - 1e-3] : [];
    const indices = times.map(findBarIndex);
    const [first, last] = indices.map((index) => data.bars[index].number);
    fields.forEach((field, index) => {
      [field.min, field.max] = [`${numbers[0]}`, `${numbers.at(-1)}`];
      field.placeholder = index ? field.max : field.min;
      setFieldText(field, `${(index ? last : first) ?? ""}`);
    });
    passes = listPasses(first, last);
    passSelect.hidden = passes.length < 2;
    passSelect.replaceChildren(...passes.map((_, index) => new Option(`pass ${index + 1}`)));
    passSelect.selectedIndex = passes.findIndex(([index]) => index === indices[0]);
  };
  fields.forEach((field, index) => {
    addField(field, () => {
      const [value, other] = [field.valueAsNumber, fields[1 - index].valueAsNumber];
      if (Number.isNaN(value)) return player.setLooping(false);
      // The other end follows if it is empty, or would be passed.
      const isInOrder = index ? other <= value : value <= other;
      const range = [value, isInOrder ? other : value].sort((a, b) => a - b);
      loopBarNumbers(range[0], Math.min(range[1], Math.max(Number(field.max), range[0])));
      renderFields();
    });
  });
  addListener(passSelect, "change", () => loopBarIndices(...passes[passSelect.selectedIndex]));
  addRenderer(renderFields, () => [player.loop, data.bars]);
}

// The name and the editable values of the selection.

import { data } from "page/data.js";
import { focusStage, getElement, getTypedElement, setText } from "page/dom.js";
import { commitItems } from "page/editing/actions.js";
import { getEndSec, getStartSec, getVelocity, isNote, isPress } from "page/editing/items.js";
import { shiftEnd, shiftItems, shiftVelocity } from "page/editing/transforms.js";
import { addField, parseSeconds, setFieldText } from "page/fields.js";
import { formatCount, formatTime } from "page/formats.js";
import { addRenderer } from "page/frames.js";
import { describeItem, getItemName } from "page/labels.js";
import { mistakeStepper, revealSelection } from "page/navigation.js";
import { showNotice } from "page/notices.js";
import { selection } from "page/selection.js";

/** @import { Item } from "page/editing/items.js" */
/**
 * @typedef {object} Field
 * @property {(item: Item) => number} getValue
 * @property {(item: Item, offset: number) => Item} transform It adds `offset` to the value.
 * @property {number} digitCount
 */

/** @type {Record<string, Field>} By the id of its input. */
const FIELDS = {
  start: {
    getValue: getStartSec,
    transform: (x, offset) => shiftItems([x], offset)[0],
    digitCount: 2,
  },
  length: { getValue: (x) => getEndSec(x) - getStartSec(x), transform: shiftEnd, digitCount: 2 },
  velocity: {
    getValue: (x) => (isNote(x) ? getVelocity(x) : 0),
    transform: shiftVelocity,
    digitCount: 0,
  },
};

export function installInspector() {
  for (const [id, { getValue, transform }] of Object.entries(FIELDS)) {
    const input = getTypedElement(id, HTMLInputElement);
    addField(input, () => {
      const value = parseSeconds(input.value);
      if (Number.isNaN(value)) showNotice(`“${input.value}” is not a number`);
      else commitItems(selection.items.map((item) => transform(item, value - getValue(item))));
      revealSelection();
      renderInspector();
    });
  }
  addRenderer(renderInspector, () => [selection.items, data.names, mistakeStepper.current]);
}

function renderInspector() {
  const { items, single } = selection;
  const inspector = getElement("inspector");
  const hadFocus = inspector.contains(document.activeElement);
  const kind = items.some(isPress) ? "press" : "notes";
  inspector.dataset.selection = items.length ? kind : mistakeStepper.current ? "mistake" : "none";
  // The control that had the focus may have been hidden.
  if (hadFocus && !document.activeElement?.checkVisibility()) {
    focusStage();
  }
  const [name, details] = describeSelection();
  setText(getElement("selection-name"), name);
  setText(getElement("selection-details"), details);
  setText(getElement("pitch"), single ? name : "");
  for (const [id, { getValue, digitCount }] of Object.entries(FIELDS)) {
    const input = getTypedElement(id, HTMLInputElement);
    setFieldText(input, single ? getValue(single).toFixed(digitCount) : "");
    input.readOnly = id === "start" && !single;
  }
}

function describeSelection() {
  const { items, single } = selection;
  if (single) return [getItemName(single), describeItem(single)];
  const mistake = mistakeStepper.current;
  if (!items.length) return mistake ? [mistake.text, mistake.location] : ["No selection", ""];
  const [first, last] = [items[0], items[items.length - 1]].map((x) =>
    formatTime(getStartSec(x), 1),
  );
  return [formatCount(items.length, "note"), `${first} to ${last}`];
}

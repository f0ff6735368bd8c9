// The description of the item that the pointer is over, or is dragging.

import { getElement, setText } from "page/dom.js";
import { isNote } from "page/editing/items.js";
import { describeItem, formatConfidence, getItemName } from "page/labels.js";
import { clamp } from "page/numbers.js";
import { viewport } from "page/roll/viewport.js";
import { selection } from "page/selection.js";

/** @import { Item } from "page/editing/items.js" */
/** @import { Pointer } from "page/roll/geometry.js" */

const tooltip = getElement("tooltip");

/**
 * @param {Pointer} pointer
 * @param {Item} [item]
 */
export function showTooltip({ x, y, isTouch }, item) {
  tooltip.hidden = !item;
  if (!item) return;
  const isRejected = isNote(item) && selection.isRejected(item);
  const hint = isRejected ? ` · confidence ${formatConfidence(item)}, rejected` : "";
  setText(tooltip, `${getItemName(item)} · ${describeItem(item)}${hint}`);
  const { offsetWidth, offsetHeight } = tooltip;
  const left = clamp(x - offsetWidth / 2, 0, viewport.width - offsetWidth);
  const top = y - offsetHeight - (isTouch ? 44 : 14);
  tooltip.style.translate = `${left}px ${top < 0 ? y + 24 : top}px`;
}

export function hideTooltip() {
  tooltip.hidden = true;
}

// The buttons that have a `data-command`. `data-reverse` runs it in the direction -1.

import { COMMANDS, isCommandEnabled } from "page/commands.js";
import { setAttribute } from "page/dom.js";
import { interruptTyping } from "page/fields.js";
import { addListener, addRenderer } from "page/frames.js";

export function installButtons() {
  for (const button of document.querySelectorAll("button")) {
    if (!button.dataset.command) continue;
    const command = COMMANDS[button.dataset.command];
    const isReverse = "reverse" in button.dataset;
    const key = (isReverse ? command.reverseKeys : command.keys)?.[0];
    button.title ||= (button.ariaLabel ?? command.description) + (key ? ` (${key})` : "");
    addListener(button, "click", (event) => {
      if (!event.detail) interruptTyping(); // A pointer has done so on its way down.
      if (isCommandEnabled(command)) command.run(isReverse ? -1 : 1);
    });
    addRenderer(() => {
      // Unlike `disabled`, this keeps the focus on a button whose own action disables it.
      setAttribute(button, "aria-disabled", !isCommandEnabled(command));
      if (command.isPressed) setAttribute(button, "aria-pressed", command.isPressed());
    });
  }
}

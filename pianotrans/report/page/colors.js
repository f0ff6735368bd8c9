// The colors of page.css, for drawing on canvases.

const style = getComputedStyle(document.documentElement);
/** @param {string} name */
const readColor = (name) => style.getPropertyValue(`--${name}`).trim();

export const COLORS = {
  text: readColor("text"),
  muted: readColor("muted"),
  border: readColor("border"),
  grid: readColor("grid"),
  panel: readColor("panel"),
  note: readColor("note"),
  tail: readColor("tail"),
  doubtful: readColor("doubtful"),
  edited: readColor("edited"),
  pedal: readColor("pedal"),
  loop: readColor("loop"),
  wrong: readColor("wrong"),
  extra: readColor("extra"),
  rhythm: readColor("rhythm"),
  uncertain: readColor("uncertain"),
};

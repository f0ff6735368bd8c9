// The render loop. Every view renders from the current state, at most once for each frame.

/** @type {(() => void)[]} */
const renderers = [];
let isFramePending = false;

export function renderFrame() {
  isFramePending = false;
  for (const render of renderers) render();
}

// A pending frame may set the value of a field, so it must not follow what the user types there.
addEventListener(
  "focus",
  (event) => {
    if (isFramePending && event.target instanceof HTMLInputElement) renderFrame();
  },
  { capture: true },
);

export function requestFrame() {
  if (!isFramePending) requestAnimationFrame(renderFrame);
  isFramePending = true;
}

/**
 * Calls `render` in each frame in which an element of `getDependencies()` has changed.
 * @param {() => void} render
 * @param {() => unknown[]} [getDependencies] By default, `render` runs in every frame.
 */
export function addRenderer(render, getDependencies) {
  /** @type {unknown[] | undefined} */
  let previous;
  renderers.push(() => {
    const current = getDependencies?.();
    if (previous && current?.every((value, index) => value === previous?.[index])) return;
    previous = current;
    render();
  });
  requestFrame();
}

/**
 * Adds a listener that may change the state, and may cancel its event.
 * @template {keyof HTMLElementEventMap} Type
 * @param {EventTarget} target
 * @param {Type} type
 * @param {(event: HTMLElementEventMap[Type]) => void} listener
 */
export function addListener(target, type, listener) {
  /** @param {Event} event */
  const handleEvent = (event) => {
    listener(/** @type {HTMLElementEventMap[Type]} */ (event));
    requestFrame();
  };
  target.addEventListener(type, handleEvent, { passive: false });
}

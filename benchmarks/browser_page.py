"""A report in a browser. Input is real pointer, touch and key events; scripts only read state."""

import json
import time
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.remote.command import Command

import pianotrans
from benchmarks.browser_drivers import TIMEOUT_SEC, wait_until

_EXPORTS = {
    "data": "page/data",
    "editor": "page/editing/editor",
    "player": "page/playback/player",
    "renderFrame": "page/frames",
    "selection": "page/selection",
    "viewport": "page/roll/viewport",
}
_PROBE = """%s
window.report = {%s errors: []};
for (const type of ["error", "unhandledrejection", "securitypolicyviolation"])
  addEventListener(type, (event) => report.errors.push(`${event.message ?? event.reason}`));"""
_KEYS = {"Ctrl": Keys.CONTROL, "←": Keys.LEFT, "→": Keys.RIGHT, "↑": Keys.UP, "↓": Keys.DOWN}


class Page:
    exports = _EXPORTS  # The module of each name that `evaluate` can use.

    def __init__(self, driver, download_directory, timeout_sec=TIMEOUT_SEC):
        self.driver, self.download_directory = driver, download_directory
        self.pointer_type, self.timeout_sec = "mouse", timeout_sec

    def open(self, path):
        self.driver.get(path.resolve().as_uri())
        return self.attach()

    def reload(self):
        self.driver.refresh()
        return self.attach()

    def attach(self, exports=None):
        """Expose the page's modules to `evaluate`."""
        exports = self.exports if exports is None else exports
        imports = "".join(f'import {{{name}}} from "{path}.js";' for name, path in exports.items())
        self.driver.execute_script(
            """const nonce = document.querySelector("[nonce]")?.nonce;
            const properties = {type: "module", nonce, text: arguments[0]};
            document.head.append(Object.assign(document.createElement("script"), properties))""",
            _PROBE % (imports, "".join(f"{name}," for name in exports)),
        )
        wait_until(lambda: self.driver.execute_script("return !!window.report"))
        return self

    def emulate_phone(self):
        """Switch to touch, and in Chromium to a screen 390 pixels wide."""
        self.pointer_type = "touch"
        if self.driver.name != "chrome":
            return
        metrics = {"width": 390, "height": 760, "deviceScaleFactor": 2, "mobile": True}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": True})

    def reset(self):
        """Leave the report, and drop its stored edits and any emulation."""
        self.evaluate("localStorage.clear()")
        self.driver.get("about:blank")
        if self.pointer_type == "touch" and self.driver.name == "chrome":
            self.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
            self.driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": False})

    def evaluate(self, expression):
        """Return the value of a JavaScript expression, once any pending frame has rendered."""
        return self.driver.execute_async_script(
            f"""const {{{", ".join(self.exports)}}} = window.report;
            const $ = (selector) => document.querySelector(selector);
            requestAnimationFrame(() => Promise.resolve().then(() => ({expression}))
              .then(arguments[0], (error) => arguments[0]({{error: `${{error}}`}})));"""
        )

    @contextmanager
    def defer_frames(self):
        """Run no animation frame until the block ends, as on an overloaded machine."""
        self.evaluate(
            """void Object.assign(window, {
              nativeRequest: requestAnimationFrame,
              deferredCallbacks: [],
              requestAnimationFrame: (callback) => deferredCallbacks.push(callback),
            })"""
        )
        yield
        self.driver.execute_script(
            """window.requestAnimationFrame = nativeRequest;
            for (const callback of deferredCallbacks) requestAnimationFrame(callback);"""
        )

    def wait_for(self, expression):
        wait_until(lambda: self.evaluate(f"!!({expression})") is True, expression, self.timeout_sec)

    def get_text(self, selector):
        return self.evaluate(f"$({json.dumps(selector)}).innerText")

    def locate(self, time_sec, row):
        """Return the screen position of a time, in the row of a pitch, "ruler" or "pedal"."""
        rows = {"ruler": "14", "pedal": "viewport.pedalTop + 13"}
        y = rows.get(row, f"viewport.pitchToY({row}) + viewport.rowHeight / 2")
        point = f"[box.x + viewport.timeToX({time_sec}), box.y + {y}]"
        return np.array(self.evaluate(f"((box) => {point})($('#roll').getBoundingClientRect())"))

    def get_roll_color(self, time_sec, pitch):
        """Return the RGB values of the roll's pixel at a time and a pitch."""
        x, y = f"viewport.timeToX({time_sec})", f"viewport.pitchToY({pitch - 0.5})"
        return self.evaluate(f"[...$('#roll').getContext('2d').getImageData({x}, {y}, 1, 1).data]")[
            :3
        ]

    def locate_element(self, selector, x_fraction=0.5):
        """Scroll an element into view, and return a position within it."""
        element = f"$({json.dumps(selector)})"
        x, y, width, height = self.evaluate(
            f"""({element}.scrollIntoView({{block: "nearest"}}),
            ((x) => [x.x, x.y, x.width, x.height])({element}.getBoundingClientRect()))"""
        )
        assert width > 0, f"{selector} is hidden"
        return np.array([x + x_fraction * width, y + height / 2])

    def hover(self, point):
        self._perform_pointer_actions([_make_move(point)])

    def click(self, target, count=1):
        """Click or tap a position or a selector."""
        point = self.locate_element(target) if isinstance(target, str) else target
        self._perform_pointer_actions([_make_move(point), *[_DOWN, _UP] * count])

    def click_command(self, name, is_reverse=False):
        direction = "[data-reverse]" if is_reverse else ":not([data-reverse])"
        self.click(f"[data-command={name}]{direction}")

    def drag(self, *points):
        """Drag one pointer from each even element of `points` to the element after it."""
        paths = [np.linspace(start, end, 4) for start, end in list(pairwise(points))[::2]]
        hold = [{"type": "pause", "duration": 120}] * (self.pointer_type == "touch")  # No fling.
        self._perform_pointer_actions(
            *([_make_move(x[0]), _DOWN, *map(_make_move, x[1:]), *hold, _UP] for x in paths)
        )

    def swipe(self, start, end, hold_sec=0.0):
        """Drag a finger in Chromium. Its timestamps do not depend on the machine's load."""
        points = [{"x": x, "y": y} for x, y in np.linspace(start, end, 4).tolist()]
        events = [("touchStart", points[:1]), *(("touchMove", [x]) for x in points[1:])]
        offsets_sec = np.array([-hold_sec, 0.02, 0.04, 0.06, 0.3])  # The last prevents a fling.
        timestamps = (time.time() - 0.3 + offsets_sec).tolist()
        for (kind, touches), timestamp in zip([*events, ("touchEnd", [])], timestamps, strict=True):
            event = {"type": kind, "touchPoints": touches, "timestamp": timestamp}
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent", event)

    def hold_key(self, key, count):
        """Hold a letter key in Chromium, until it has been typed `count` times."""
        for index in range(count):
            event = {"type": "keyDown", "key": key, "autoRepeat": index > 0}
            self.driver.execute_cdp_cmd("Input.dispatchKeyEvent", event)
        self.driver.execute_cdp_cmd("Input.dispatchKeyEvent", {"type": "keyUp", "key": key})

    def choose_files(self, selector, *paths):
        self.driver.find_element("css selector", selector).send_keys("\n".join(map(str, paths)))

    def is_on_screen(self, selector):
        """Return whether the element's center is in the window, and nothing covers it."""
        return self.evaluate(
            f"""((element, box = element.getBoundingClientRect()) => element.contains(
            document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2)
            ))($({json.dumps(selector)}))"""
        )

    def press(self, *chords):
        """Press keys such as "n", "Space" or "Shift+→"."""
        actions = ActionChains(self.driver)
        for chord in chords:
            names = [chord] if chord == "+" else chord.split("+")
            keys = [_KEYS.get(x) or getattr(Keys, x.upper(), x) for x in names]
            for key in keys:
                actions.key_down(key)
            for key in reversed(keys):
                actions.key_up(key)
        actions.perform()

    def tab_to(self, selector, chord="Tab"):
        """Press `chord` until the element has a visible focus."""
        expression = f"return document.activeElement.matches({json.dumps(selector)})"
        wait_until(lambda: self.press(chord) or self.driver.execute_script(expression), selector)
        assert self.evaluate(
            """[document.activeElement, document.activeElement.parentElement]
            .some((x) => /solid 2px|2px solid/.test(getComputedStyle(x).outline))"""
        )

    def receive_download(self, suffix):
        """Wait for a download, and move it to the working directory."""

        def find_complete_file():
            paths = list(self.download_directory.iterdir())
            is_complete = len(paths) == 1 and paths[0].suffix == suffix and paths[0].stat().st_size
            return is_complete and paths[0]

        path = wait_until(find_complete_file)
        return path.replace(path.name).resolve()

    def save_json(self):
        self.click_command("saveJson")
        return pianotrans.load(self.receive_download(".json"))

    def _perform_pointer_actions(self, *sequences):
        parameters = {"pointerType": self.pointer_type}
        sources = [
            {"type": "pointer", "id": f"{self.pointer_type}{index}", "parameters": parameters}
            | {"actions": actions}
            for index, actions in enumerate(sequences)
        ]
        self.driver.execute(Command.W3C_ACTIONS, {"actions": sources})


_DOWN, _UP = ({"type": name, "button": 0} for name in ("pointerDown", "pointerUp"))


def _make_move(point):
    return {"type": "pointerMove", "duration": 0, "x": round(point[0]), "y": round(point[1])}

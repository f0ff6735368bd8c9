"""Headless Chromium and Firefox under Selenium, and a sound server with no hardware."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from tempfile import TemporaryFile

import numpy as np
from selenium import webdriver

PROGRAMS = {"chromium": ("chromium", "chromedriver"), "firefox": ("firefox-esr", "geckodriver")}
MONITOR_RATE = 16_000
TIMEOUT_SEC = 60  # It only bounds a failure, so it allows for a loaded machine.


def wait_until(predicate, description="", timeout_sec=TIMEOUT_SEC):
    """Return the first truthy result of `predicate`."""
    deadline = time.monotonic() + timeout_sec
    while not (result := predicate()):
        assert time.monotonic() < deadline, f"timeout: {description or predicate}"
        time.sleep(0.02)
    return result


@contextmanager
def start_sound_server(directory):
    """Run PulseAudio with a null sink, and yield the environment of its clients.

    Firefox plays nothing without a device, and the sink's monitor records what a user would hear.
    """
    socket = directory / "pulse"
    environment = os.environ | {"PULSE_SERVER": f"unix:{socket}", "HOME": str(directory)}
    modules = [
        f"module-native-protocol-unix socket={socket} auth-anonymous=1",
        f"module-null-sink rate={MONITOR_RATE} channels=1 norewinds=1",
    ]
    command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", "--realtime=no"]
    command += [f"--load={module}" for module in modules]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(socket.exists)
            yield environment
        finally:
            server.terminate()


@contextmanager
def record_sound(environment):
    """Yield a function that returns the samples that have been played since this call."""
    command = ["parec", "--device=null.monitor", "--format=float32le", "--latency-msec=20"]
    command += [f"--rate={MONITOR_RATE}", "--channels=1"]
    with (
        TemporaryFile() as file,
        subprocess.Popen(command, env=environment, stdout=file) as process,
    ):

        def read_samples():
            size = os.fstat(file.fileno()).st_size // 4 * 4
            return np.frombuffer(os.pread(file.fileno(), size, 0), np.float32)

        try:
            wait_until(lambda: len(read_samples()))
            yield read_samples
        finally:
            process.terminate()


def start_browser(engine, download_directory, environment=None, microphone_path=None):
    """Chromium's microphone repeats the WAV file `microphone_path`."""
    binary_path, driver_path = map(shutil.which, PROGRAMS[engine])
    if engine == "firefox":
        options = webdriver.FirefoxOptions()
        options.add_argument("-headless")
        options.set_preference("browser.download.folderList", 2)
        options.set_preference("browser.download.dir", str(download_directory))
        options.set_preference("browser.download.alwaysOpenPanel", False)
        options.set_preference("general.smoothScroll", False)
        driver_type, service_type = webdriver.Firefox, webdriver.FirefoxService
    else:
        options = webdriver.ChromeOptions()
        for flag in ("headless", "no-sandbox", "disable-gpu", "disable-smooth-scrolling"):
            options.add_argument(f"--{flag}")
        if microphone_path:
            options.add_argument("--use-fake-device-for-media-stream")
            options.add_argument("--use-fake-ui-for-media-stream")
            options.add_argument(f"--use-file-for-fake-audio-capture={microphone_path}")
        preferences = {
            "download.default_directory": str(download_directory),
            "profile.default_content_setting_values.automatic_downloads": 1,
        }
        options.add_experimental_option("prefs", preferences)
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        driver_type, service_type = webdriver.Chrome, webdriver.ChromeService
    options.binary_location = binary_path
    options.timeouts = dict.fromkeys(["pageLoad", "script"], 1000 * TIMEOUT_SEC)
    driver = driver_type(options, service_type(driver_path, env=environment))
    driver.set_window_size(1366, 900)
    return driver

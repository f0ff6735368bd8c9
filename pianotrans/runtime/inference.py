"""The only import of ONNX Runtime, which turns its telemetry off."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any


def create_session(model: bytes, thread_count: int = 1) -> Any:
    """Return a CPU `InferenceSession`."""
    # Without this variable, the import starts a telemetry uploader and writes a device id.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_pattern = False  # Enabled, it doubles memory use.
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


@cache
def load_session(path: Path) -> Any:
    """Return the one-thread session of the ONNX file at `path`, which is read once."""
    return create_session(path.read_bytes())


def iter_context_windows(
    step_count: int, window_length: int, context_length: int
) -> Iterator[tuple[slice, slice]]:
    """Yield each window of a sequence with its context, and the window's rows within that."""
    for start in range(0, step_count, window_length):
        before = min(start, context_length)
        stop = min(start + window_length + context_length, step_count)
        yield slice(start - before, stop), slice(before, before + window_length)

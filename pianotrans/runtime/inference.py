"""The only import of ONNX Runtime, which turns its telemetry off."""

import os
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

"""Opens an ONNX network on one thread, quietly and with no telemetry."""

from typing import Any

_FATAL_ERRORS_ONLY = 4


def open_session(content: bytes) -> Any:
    import onnxruntime

    # A host program may have imported it before tpsv could set ORT_DISABLE_TELEMETRY.
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _FATAL_ERRORS_ONLY
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])

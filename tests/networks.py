"""Small ONNX files that stand in for a speaker embedding."""

import numpy as np
import pytest

STAND_IN_SIZE = 24


def small_network(seed=0, bands=80, input_name="feature", framework=None, last="Identity"):
    """A random projection of how much each band varies, less the mean of that over the bands."""
    pytest.importorskip("onnxruntime")
    from onnx import TensorProto, helper, numpy_helper

    random = np.random.default_rng(seed)
    weights = (np.eye(bands) - 1 / bands) @ random.normal(size=(bands, STAND_IN_SIZE))
    nodes = [
        helper.make_node("Abs", [input_name], ["sizes"]),
        helper.make_node("ReduceMean", ["sizes"], ["spread"], axes=[1], keepdims=0),
        helper.make_node("MatMul", ["spread", "weights"], ["projected"]),
        helper.make_node(last, ["projected"], ["embedding"]),
    ]
    graph = helper.make_graph(
        nodes,
        "small",
        [helper.make_tensor_value_info(input_name, TensorProto.FLOAT, [1, "frames", bands])],
        [helper.make_tensor_value_info("embedding", TensorProto.FLOAT, [1, STAND_IN_SIZE])],
        [numpy_helper.from_array(weights.astype("f"), "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, {"framework": framework} if framework else {})
    return model.SerializeToString()

"""Small ONNX files that stand in for a speaker embedding, or for a countermeasure."""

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


def small_countermeasure(samples="samples", outputs=1, bias=0.0, slope=1.0):
    """Its last score is `bias`, plus `slope` times the samples' mean cube. Any others are 0."""
    pytest.importorskip("onnxruntime")
    from onnx import TensorProto, helper, numpy_helper

    last = np.eye(1, outputs, outputs - 1, "f")
    graph = helper.make_graph(
        [
            helper.make_node("Mul", ["wave", "wave"], ["squares"]),
            helper.make_node("Mul", ["squares", "wave"], ["cubes"]),
            helper.make_node("ReduceMean", ["cubes"], ["mean"], axes=[1]),
            helper.make_node("Gemm", ["mean", "slope", "bias"], ["scores"]),
        ],
        "small",
        [helper.make_tensor_value_info("wave", TensorProto.FLOAT, [1, samples])],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, [1, outputs])],
        [numpy_helper.from_array(v * last, k) for k, v in (("slope", slope), ("bias", bias))],
    )
    opsets = [helper.make_opsetid("", 13)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()

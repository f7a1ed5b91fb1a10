"""Rebuilds an exported CAM++ as a graph that runs faster.

An export works out its shapes anew in each of 52 layers, and computes for every frame a mask that
changes only every two seconds. This graph does neither, and multiplies its large matrices in 8
bits. H. Wang and others, "CAM++: a fast and efficient network for speaker verification using
context-aware masking", Interspeech 2023.
"""

from statistics import NormalDist
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from tpsv.units import Floats

_RESIDUAL_BLOCKS = 4
_DENSE_LAYERS = (12, 24, 16)
_SEGMENT_FRAMES = 100
_CONVOLUTIONS, _NORMS = 225, 56
_MICROSOFT = "com.microsoft"
_TINY = 1e-12


def rebuilt(content: bytes) -> bytes:
    """Raises LookupError or ValueError for other networks, but not for all: check its results."""
    exported = onnx.load_model_from_string(content)
    kinds = [node.op_type for node in exported.graph.node]
    if (kinds.count("Conv"), kinds.count("BatchNormalization")) != (_CONVOLUTIONS, _NORMS):
        raise ValueError("It does not have the layers of CAM++.")
    graph, [features] = _Graph(exported), exported.graph.input
    hidden = _head(graph, features.name)
    segments = _Segments(graph, hidden)
    for layers in _DENSE_LAYERS:
        for _ in range(layers):
            hidden = graph.add("Concat", hidden, _dense_layer(graph, hidden, segments), axis=1)
        hidden = graph.norm_relu_linear(hidden)
    embedding, _ = graph.norm(graph.linear(_statistics(graph, graph.relu(hidden), segments.frames)))
    outputs = [helper.make_tensor_value_info(embedding, TensorProto.FLOAT, None)]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "CAM++", [features], outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_MICROSOFT, 1)],
        ir_version=8,
    )
    model.metadata_props.extend(exported.metadata_props)
    return bytes(model.SerializeToString())


class _Graph:
    """The new graph. Each layer that is added takes the weights of the export's next one."""

    def __init__(self, exported: onnx.ModelProto) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        old = exported.graph
        self._weights = {each.name: numpy_helper.to_array(each) for each in old.initializer}
        for node in old.node:
            if node.op_type == "Constant":
                self._weights[node.output[0]] = numpy_helper.to_array(node.attribute[0].t)
            elif node.op_type == "Identity" and node.input[0] in self._weights:
                self._weights[node.output[0]] = self._weights[node.input[0]]
        self._layers = (node for node in old.node if node.op_type in ("Conv", "BatchNormalization"))

    def add(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Inputs are outputs' names, or constants. Returns the name of its output."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(helper.make_node(kind, names, [f"node{len(self.nodes)}"], **attributes))
        return str(self.nodes[-1].output[0])

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def next_layer(self) -> tuple[list[Floats], dict[str, Any]]:
        node = next(self._layers)
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        return [self._weights[name] for name in node.input[1:]], attributes

    def relu(self, hidden: str) -> str:
        return self.add("Relu", hidden)

    def convolution(self, hidden: str) -> str:
        weights, attributes = self.next_layer()
        return self.add("Conv", hidden, *weights, **attributes)

    def norm(self, hidden: str) -> tuple[str, Floats]:
        """Also each channel's usual mean after a ReLU, taking it to be Gaussian."""
        (gain, bias, mean, variance), attributes = self.next_layer()
        scale = gain / np.sqrt(variance + attributes["epsilon"])
        normed = self.add("Add", self.add("Mul", hidden, scale), bias - scale * mean)
        z = bias / np.abs(gain).clip(min=_TINY)
        return normed, np.abs(gain) * np.array([*map(_rectified_mean, z.tolist())])

    def linear(self, hidden: str) -> str:
        (weights, *bias), _ = self.next_layer()
        return self.add("Gemm", hidden, weights[:, :, 0].T, *bias)

    def norm_relu_linear(self, hidden: str) -> str:
        """In 8 bits. The input is scaled by its range at each run, so no channel is assumed.

        The bias makes up for the mean error of the rounded weights, which is most of their error.
        """
        normed, usual = self.norm(hidden)
        (weights, *bias), _ = self.next_layer()
        matrix = weights[:, :, 0].T
        steps = np.abs(matrix).max(axis=0).clip(min=_TINY) / 127
        rounded = np.round(matrix / steps).astype(np.int8)
        corrected = (sum(bias) + usual @ (matrix - rounded * steps)).astype(np.float32)
        inputs = self.relu(normed), rounded, steps, "", corrected
        return self.add("DynamicQuantizeMatMul", *inputs, domain=_MICROSOFT)


def _rectified_mean(mean: float) -> float:
    """Of a Gaussian of unit variance, after a ReLU."""
    return NormalDist().pdf(mean) + mean * NormalDist().cdf(mean)


def _head(graph: _Graph, features: str) -> str:
    """(1, frames, filters) to (frames / 2, channels)"""
    relu, convolution = graph.relu, graph.convolution
    image = graph.add("Unsqueeze", graph.add("Transpose", features, perm=[0, 2, 1]), [1])
    image = relu(convolution(image))
    for block in range(_RESIDUAL_BLOCKS):
        change = convolution(relu(convolution(image)))
        image = relu(graph.add("Add", change, image if block % 2 else convolution(image)))
    flat = graph.add("Reshape", relu(convolution(image)), [1, 320, -1])
    return graph.add("Transpose", graph.add("Squeeze", relu(convolution(flat)), [0]))


class _Segments:
    """of_frame: (frames,), each one's segment

    pooling: (segments, frames), which gives a segment's mean plus the mean of all frames
    """

    def __init__(self, graph: _Graph, hidden: str) -> None:
        add = graph.add
        count = add("Gather", add("Shape", hidden), 0)
        self.frames = add("Cast", count, to=TensorProto.FLOAT)
        self.of_frame = add("Div", add("Range", 0, count, 1), _SEGMENT_FRAMES)
        segments = add("Range", 0, add("Add", add("Gather", self.of_frame, -1), 1), 1)
        holds = add("Equal", add("Unsqueeze", segments, [1]), self.of_frame)
        holds = add("Cast", holds, to=TensorProto.FLOAT)
        means = add("Div", holds, add("ReduceSum", holds, [1]))
        self.pooling = add("Add", means, add("Reciprocal", self.frames))


def _dense_layer(graph: _Graph, hidden: str, segments: _Segments) -> str:
    add, relu = graph.add, graph.relu
    hidden = relu(graph.norm_relu_linear(hidden))
    [weights], attributes = graph.next_layer()
    [step] = attributes["dilations"]
    padded = add("Pad", hidden, [step, 0, step, 0])
    before, after = (
        add("Slice", padded, [0], [-2 * step]),
        add("Slice", padded, [2 * step], [2**31]),
    )
    taps = weights.transpose(2, 1, 0)
    local = add("Gemm", before, taps[0], add("Gemm", after, taps[2], add("Gemm", hidden, taps[1])))
    context = add("MatMul", segments.pooling, hidden)
    mask = add("Sigmoid", graph.linear(relu(graph.linear(context))))
    return add("Mul", local, add("Gather", mask, segments.of_frame))


def _statistics(graph: _Graph, hidden: str, frames: str) -> str:
    """The mean and the sample deviation of each channel."""
    add = graph.add
    mean = add("ReduceMean", hidden, axes=[0])
    squares = add("ReduceSumSquare", add("Sub", hidden, mean), axes=[0])
    variance = add("Div", squares, add("Sub", frames, np.float32(1)))
    return add("Concat", mean, add("Sqrt", variance), axis=1)

"""Exports an encoder as quantised ONNX, small enough for the repository and quick on a CPU.

Each weight becomes a whole number of steps, where a step is a fraction of its row's standard
deviation. Most of those numbers are small, so Huffman coding stores them in about five bits.
"""

import gzip
import io
import zlib
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from onnx.helper import make_node
from tokenizers import Tokenizer

from judges.local.inputs import Array
from judges.training.encoder import Encoder

TOKEN_STEP, POSITION_STEP, MATRIX_STEP = 0.42, 0.08, 0.155
# With more, AVX2's multiply-and-add of bytes can overflow.
MAX_STEPS = 63
GZIP = 31
BYTE, BYTE_ZERO = np.float32(1 / 127), np.uint8(128)


def quantise_tokens(encoder: Encoder) -> None:
    """Round the token table now, so that fine-tuning sees what will be shipped."""
    steps, size = _quantise(encoder.tokens.numpy(), TOKEN_STEP)
    encoder.tokens.copy_(torch.from_numpy(steps * size))


def export(encoder: Encoder, tokenizer: Tokenizer, folder: Path, name: str) -> None:
    """Write `NAME.onnx.gz` and `NAME.tokens.json.gz` into the folder."""
    traced = io.BytesIO()
    torch.onnx.export(
        encoder.eval(),
        (torch.ones(2, 8, dtype=torch.int64),),
        traced,
        input_names=["ids"],
        dynamic_axes={"ids": {0: "batch", 1: "length"}},
        opset_version=17,
        do_constant_folding=False,
        dynamo=False,
    )
    model = onnx.load_from_string(traced.getvalue())
    _round_weights(model.graph)
    _use_quantised_weights(model.graph)
    packer = zlib.compressobj(wbits=GZIP, strategy=zlib.Z_HUFFMAN_ONLY)
    packed = packer.compress(model.SerializeToString()) + packer.flush()
    (folder / f"{name}.onnx.gz").write_bytes(packed)
    tokens = gzip.compress(tokenizer.to_str().encode(), mtime=0)
    (folder / f"{name}.tokens.json.gz").write_bytes(tokens)


def _round_weights(graph: onnx.GraphProto) -> None:
    """Replace each table or matrix NAME by NAME.steps and NAME.size."""
    for tensor in [each for each in graph.initializer if len(each.dims) == 2]:
        name = tensor.name
        table_step = {"tokens": TOKEN_STEP, "positions": POSITION_STEP}.get(name)
        steps, size = _quantise(numpy_helper.to_array(tensor), table_step or MATRIX_STEP)
        if table_step is None:
            steps, size = steps.T, size[:, 0] * BYTE
        tensor.CopyFrom(numpy_helper.from_array(steps, f"{name}.steps"))
        graph.initializer.append(numpy_helper.from_array(size, f"{name}.size"))
    for name, value in (("byte", BYTE), ("byte.zero", BYTE_ZERO)):
        graph.initializer.append(numpy_helper.from_array(np.array(value), name))


def _use_quantised_weights(graph: onnx.GraphProto) -> None:
    """Rewrite the graph's nodes to use the quantised tables and matrices."""
    nodes, matrices = _to_floats("positions.steps", "positions.size", "positions"), {}
    for node in graph.node:
        node.doc_string = ""  # The exporter's stack trace, with the paths of whoever trained.
        match node.op_type, list(node.input), node.output[0]:
            case "Transpose", [matrix], output if matrix.endswith(".weight"):
                matrices[output] = matrix
            case "MatMul", [rows, transposed], output if transposed in matrices:
                nodes += _multiply(rows, matrices[transposed], output)
            case "Gather", ["tokens", ids], output:
                parts = [f"{output}.steps", f"{output}.size"]
                nodes.append(make_node("Gather", ["tokens.steps", ids], parts[:1]))
                nodes.append(make_node("Gather", ["tokens.size", ids], parts[1:]))
                nodes += _to_floats(parts[0], parts[1], output)
            case _:
                nodes.append(node)
    graph.ClearField("node")
    graph.node.extend(nodes)


def _multiply(rows: str, matrix: str, output: str) -> list[onnx.NodeProto]:
    """Return an integer matrix product, scaled per token so that batching changes no answer."""
    sizes, largest, unit, small, whole, product = (f"{output}.{index}" for index in range(6))
    return [
        make_node("Abs", [rows], [sizes]),
        make_node("ReduceMax", [sizes], [largest], axes=[-1]),
        make_node("Div", [rows, largest], [unit]),
        make_node("QuantizeLinear", [unit, "byte", "byte.zero"], [small]),
        make_node("MatMulInteger", [small, f"{matrix}.steps", "byte.zero"], [whole]),
        *_to_floats(whole, f"{matrix}.size", product),
        make_node("Mul", [product, largest], [output]),
    ]


def _to_floats(steps: str, size: str, output: str) -> list[onnx.NodeProto]:
    return [
        make_node("Cast", [steps], [f"{output}.cast"], to=onnx.TensorProto.FLOAT),
        make_node("Mul", [f"{output}.cast", size], [output]),
    ]


def _quantise(weights: Array, step: float) -> tuple[Array, Array]:
    spread = weights.std(axis=1, keepdims=True)
    largest = np.abs(weights).max(axis=1, keepdims=True)
    size = np.maximum(spread * step, largest / MAX_STEPS + 1e-9)
    return np.round(weights / size).astype(np.int8), size

"""Writes an encoder as ONNX that is small enough to keep in the repository.

Each weight becomes a whole number of steps, where a step is a fraction of its row's spread. Most
of those numbers are small, so Huffman coding stores them in a few bits. onnxruntime multiplies
them back into floats as it loads, which keeps an answer independent of the rest of its batch.
"""

import gzip
import io
import zlib
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from tokenizers import Tokenizer

from judges.local.inputs import Array
from judges.training.encoder import Encoder

TOKEN_STEP = 0.42
MATRIX_STEP = 0.155
GZIP = 31


def coarsen_tokens(encoder: Encoder) -> None:
    """Round the token table now, so that fine-tuning sees what will be shipped."""
    steps, size = _in_steps(encoder.tokens.numpy(), TOKEN_STEP)
    encoder.tokens.copy_(torch.from_numpy(steps * size))


def export(encoder: Encoder, tokenizer: Tokenizer, folder: Path, name: str) -> None:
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
    _shrink(model.graph)
    packer = zlib.compressobj(wbits=GZIP, strategy=zlib.Z_HUFFMAN_ONLY)
    packed = packer.compress(model.SerializeToString()) + packer.flush()
    (folder / f"{name}.onnx.gz").write_bytes(packed)
    tokens = gzip.compress(tokenizer.to_str().encode(), mtime=0)
    (folder / f"{name}.tokens.json.gz").write_bytes(tokens)


def _shrink(graph: onnx.GraphProto) -> None:
    for node in graph.node:
        node.doc_string = ""  # The exporter's stack trace, with this machine's paths.
    for tensor in [each for each in graph.initializer if len(each.dims) == 2]:
        name = tensor.name
        step = {"tokens": TOKEN_STEP, "positions": 0.03}.get(name, MATRIX_STEP)
        steps, size = _in_steps(numpy_helper.to_array(tensor), step)
        tensor.CopyFrom(numpy_helper.from_array(steps, f"{name}.steps"))
        graph.initializer.append(numpy_helper.from_array(size, f"{name}.size"))
        to_float = helper.make_node("Cast", [tensor.name], [f"{name}.f"], to=onnx.TensorProto.FLOAT)
        graph.node.insert(0, helper.make_node("Mul", [f"{name}.f", f"{name}.size"], [name]))
        graph.node.insert(0, to_float)


def _in_steps(weights: Array, step: float) -> tuple[Array, Array]:
    spread = weights.std(axis=1, keepdims=True)
    largest = np.abs(weights).max(axis=1, keepdims=True)
    size = np.maximum(spread * step, largest / 127 + 1e-9)
    return np.round(weights / size).astype(np.int8), size

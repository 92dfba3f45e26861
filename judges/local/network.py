"""Runs one encoder on onnxruntime."""

import gzip
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import CompiledTokenizer, Tokenizer, Truncation

from judges.local.inputs import Array

WIDTH = 384
MAX_TOKENS = 128
# Past this many tokens a batch runs no faster for each, and only takes more memory.
BATCH_TOKENS = 384


def compile_tokenizer(tokenizer: Tokenizer) -> CompiledTokenizer:
    tokenizer.truncation = Truncation(max_length=MAX_TOKENS)
    return tokenizer.compile()


class Network:
    """An encoder and its tokenizer, loaded from `NAME.onnx.gz` and `NAME.tokens.json.gz`."""

    def __init__(self, folder: Path, name: str) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read when it is imported.
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(os.cpu_count() or 1, 2)
        options.log_severity_level = 3
        # Bees run tests on the same cores, where a spinning thread doubles a verdict's time.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        graph = gzip.decompress((folder / f"{name}.onnx.gz").read_bytes())
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        tokens = gzip.decompress((folder / f"{name}.tokens.json.gz").read_bytes())
        self._tokenizer = compile_tokenizer(Tokenizer.from_str(tokens.decode()))

    def encode(self, inputs: Sequence[str | tuple[str, str]]) -> Array:
        """Return one vector for each text or pair of texts."""
        ids = [self._tokenizer.encode(texts).ids for texts in inputs]
        vectors = np.zeros((len(ids), WIDTH), np.float32)
        waiting = sorted(range(len(ids)), key=lambda index: len(ids[index]))
        while waiting:
            length = len(ids[waiting[-1]])
            batch = [waiting.pop() for _ in range(min(BATCH_TOKENS // length, len(waiting)))]
            padded = np.array([ids[i] + [0] * (length - len(ids[i])) for i in batch], np.int64)
            vectors[batch] = self._session.run(None, {"ids": padded})[0]
        return vectors

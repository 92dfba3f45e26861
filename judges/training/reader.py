"""Trains the reader in passes, and keeps each pass's result so that it need not be repeated."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from judges.local.inputs import Array
from judges.training.examples import Example
from judges.training.export import export, quantise_tokens
from judges.training.finetune import Recipe, finetune, new_heads
from judges.training.pretrained import load_reader


class Reader:
    """The reader in training: cut to the tokens that `examples` use, with a head per question."""

    def __init__(self, examples: Sequence[Example], options: dict[str, list[str]]) -> None:
        texts = (text for each in examples for text in each.input.pair or ())
        self._encoder, self._tokenizer = load_reader(texts)
        quantise_tokens(self._encoder)
        self._heads = new_heads(options)
        self._history = hashlib.sha256()

    def learn(self, examples: Sequence[Example], recipe: Recipe, cache: Path) -> Iterator[str]:
        """Make one pass, or load its result if the same passes were made before."""
        read = [(each.input.pair, each.labels) for each in examples if each.input.pair]
        self._history.update(repr((recipe, read)).encode())
        kept = cache / f"reader-{self._history.hexdigest()[:16]}.pt"
        whole = nn.ModuleList([self._encoder, self._heads])
        if kept.exists():
            whole.load_state_dict(torch.load(kept))
            yield f"this pass was made before: {kept}"
            return
        yield from finetune(self._encoder, self._tokenizer, examples, self._heads, recipe)
        torch.save(whole.state_dict(), draft := kept.with_suffix(".draft"))
        draft.replace(kept)

    def export(self, folder: Path) -> dict[str, Array]:
        """Write the encoder, and return each question's weights with the bias as the last row."""
        export(self._encoder, self._tokenizer, folder, "reader")
        states = {name: head.state_dict() for name, head in self._heads.items()}
        return {name: np.vstack([own["weight"].T, own["bias"]]) for name, own in states.items()}

"""Fetches the pretrained encoders and cuts their vocabularies to what `normalise` can produce."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from judges.local.network import WIDTH
from judges.training.encoder import Encoder

READER = "cross-encoder/nli-deberta-v3-xsmall"
MEANING = "sentence-transformers/all-MiniLM-L6-v2"
READER_TOKENS = 24_000
SPECIAL = ("[PAD]", "[CLS]", "[SEP]", "[UNK]")

_LOWER_ASCII = re.compile(r"[▁!-@\[-~]+")
_PARTS = {
    "query": r"attention\.self\.query(_proj)?",
    "key": r"attention\.self\.key(_proj)?",
    "value": r"attention\.self\.value(_proj)?",
    "mix": r"attention\.output\.dense",
    "mix_norm": r"attention\.output\.LayerNorm",
    "widen": r"intermediate\.dense",
    "narrow": r"output\.dense",
    "norm": r"output\.LayerNorm",
}


def load_reader(texts: Iterable[str]) -> tuple[Encoder, Tokenizer]:
    """Load DeBERTa, keeping the tokens that the texts use and then the most frequent others."""
    weights, spec = _fetch(READER)
    pieces = spec["model"]["vocab"]
    whole = Tokenizer.from_str(json.dumps(spec)).compile()
    used = {token for text in texts for token in whole.encode(text).ids}
    possible = [i for i, (piece, _) in enumerate(pieces) if _LOWER_ASCII.fullmatch(piece)]
    possible.sort(key=lambda i: (i not in used and len(pieces[i][0]) > 2, -pieces[i][1]))
    kept = [*range(len(SPECIAL)), *possible[:READER_TOKENS]]
    spec["model"]["vocab"] = [pieces[i] for i in kept]
    spec |= {"normalizer": None, "added_tokens": []}
    positions = functional.layer_norm(
        weights["encoder.rel_embeddings.weight"],
        [WIDTH],
        weights["encoder.LayerNorm.weight"],
        weights["encoder.LayerNorm.bias"],
        1e-7,
    )
    encoder = Encoder(len(kept), layers=12, heads=6, relative=True)
    return _fill(encoder, weights, kept, positions), Tokenizer.from_str(json.dumps(spec))


def load_meaning() -> tuple[Encoder, Tokenizer]:
    """Load MiniLM, without its unused and non-ASCII tokens."""
    weights, spec = _fetch(MEANING)
    ids = spec["model"]["vocab"]
    pieces = [*SPECIAL, *(p for p in ids if p.isascii() and not re.fullmatch(r"\[\w+\]", p))]
    spec["model"]["vocab"] = {piece: index for index, piece in enumerate(pieces)}
    for piece, special in spec["post_processor"]["special_tokens"].items():
        special["ids"] = [pieces.index(piece)]
    spec |= {"added_tokens": [], "padding": None, "truncation": None}
    first_segment = weights["embeddings.token_type_embeddings.weight"][0]
    positions = weights["embeddings.position_embeddings.weight"] + first_segment
    encoder = Encoder(len(pieces), layers=6, heads=12, relative=False)
    kept = [ids[piece] for piece in pieces]
    return _fill(encoder, weights, kept, positions), Tokenizer.from_str(json.dumps(spec))


def _fetch(model: str) -> tuple[dict[str, Tensor], Any]:
    weights = load_file(hf_hub_download(model, "model.safetensors"))
    spec = json.loads(Path(hf_hub_download(model, "tokenizer.json")).read_bytes())
    return {name.removeprefix("deberta."): tensor for name, tensor in weights.items()}, spec


def _fill(
    encoder: Encoder, weights: dict[str, Tensor], kept: list[int], positions: Tensor
) -> Encoder:
    own = {
        "tokens": weights["embeddings.word_embeddings.weight"][kept],
        "positions": positions,
        "norm.weight": weights["embeddings.LayerNorm.weight"],
        "norm.bias": weights["embeddings.LayerNorm.bias"],
    }
    for name, tensor in weights.items():
        for part, pattern in _PARTS.items():
            if found := re.fullmatch(
                rf"encoder\.layer\.(?P<n>\d+)\.{pattern}\.(?P<kind>\w+)", name
            ):
                own[f"layers.{found['n']}.{part}.{found['kind']}"] = tensor
    encoder.load_state_dict(own)
    encoder.eval()
    return encoder

"""The two pretrained encoders, in one small module that trains and exports quickly.

DeBERTa's reference code scores all 512 relative positions for every input. Findings are short,
so scoring only the distances that occur saves most of the work.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from judges.local.network import WIDTH

ZERO_DISTANCE = 256
"""The row of DeBERTa's position table for a token and itself. Up to 128 away, rows are linear."""


class Layer(nn.Module):
    """One transformer layer, with DeBERTa's relative attention if `distances` are given."""

    def __init__(self, heads: int, epsilon: float) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.mix = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.widen, self.narrow = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.mix_norm, self.norm = nn.LayerNorm(WIDTH, epsilon), nn.LayerNorm(WIDTH, epsilon)

    def forward(self, hidden: Tensor, padding: Tensor, distances: Tensor | None) -> Tensor:
        query, key, value = (
            self._split(part(hidden)) for part in (self.query, self.key, self.value)
        )
        scores, terms = query @ key.transpose(-1, -2), 1
        if distances is not None:
            scores, terms = scores + self._position_scores(query, key, distances), 3
        attention = (scores / (terms * WIDTH / self.heads) ** 0.5 + padding).softmax(-1)
        attended = (attention @ value).transpose(1, 2).flatten(2)
        hidden = self.mix_norm(hidden + self.mix(attended))
        widened = functional.gelu(self.widen(hidden))
        output: Tensor = self.norm(hidden + self.narrow(widened))
        return output

    def _split(self, rows: Tensor) -> Tensor:
        return rows.reshape(rows.shape[0], -1, self.heads, WIDTH // self.heads).transpose(1, 2)

    def _position_scores(self, query: Tensor, key: Tensor, distances: Tensor) -> Tensor:
        length, table = query.shape[2], distances[None]
        near = slice(ZERO_DISTANCE - length, ZERO_DISTANCE + length)

        def project(linear: nn.Linear) -> Tensor:
            # Exported, the whole table is projected: it is a constant, worked out once at load.
            rows = linear(table[:, near]) if self.training else linear(table)[:, near]
            return self._split(rows).transpose(-1, -2)

        to_position = _by_distance((query @ project(self.key).flip(-1)), length - 1)
        from_position = _by_distance(key @ project(self.query), length)
        return to_position + from_position.transpose(-1, -2)


def _by_distance(scores: Tensor, start: int) -> Tensor:
    """result[i, j] = scores[i, start + j - i], by reshaping, which is far quicker than a gather."""
    batch, heads, length, span = scores.shape
    flat = scores.flatten(2)[:, :, start : start + length * (span - 1)]
    return flat.reshape(batch, heads, length, span - 1)[..., :length]


class Encoder(nn.Module):
    """Maps token ids, padded with 0, to the mean of their hidden states."""

    def __init__(self, tokens: int, *, layers: int, heads: int, relative: bool) -> None:
        super().__init__()
        epsilon = 1e-7 if relative else 1e-12
        self.relative = relative
        self.tokens = nn.Parameter(torch.zeros(tokens, WIDTH), requires_grad=False)
        self.positions = nn.Parameter(torch.zeros(512, WIDTH), requires_grad=False)
        self.norm = nn.LayerNorm(WIDTH, epsilon).requires_grad_(False)
        self.layers = nn.ModuleList(Layer(heads, epsilon) for _ in range(layers))

    def forward(self, ids: Tensor) -> Tensor:
        present = (ids != 0).float()
        padding = (present[:, None, None, :] - 1) * 1e4
        hidden = functional.embedding(ids, self.tokens)
        hidden = self.norm(hidden if self.relative else hidden + self.positions[: ids.shape[1]])
        for layer in self.layers:
            hidden = layer(hidden, padding, self.positions if self.relative else None)
        pooled: Tensor = (hidden * present[..., None]).sum(1) / present.sum(1, keepdim=True)
        return pooled

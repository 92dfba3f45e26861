"""Fine-tunes one encoder on all the points at once."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from judges.local.network import WIDTH, compile_tokenizer
from judges.training.encoder import Encoder
from judges.training.examples import Example


@dataclass(frozen=True)
class Recipe:
    epochs: int = 3
    batch: int = 16
    rate: float = 1.5e-4
    frozen_layers: int = 4
    layer_decay: float = 0.9
    """Each layer learns this much more slowly than the one above it."""
    smoothing: float = 0.05


def finetune(
    encoder: Encoder,
    tokenizer: Tokenizer,
    examples: Sequence[Example],
    heads: nn.ModuleDict,
    recipe: Recipe,
) -> Iterator[float]:
    """Trains the encoder and the heads in place, and yields each epoch's mean loss."""
    chance = random.Random(0)
    compiled = compile_tokenizer(tokenizer)
    examples = [example for example in examples if example.input.pair]
    ids = [torch.tensor(compiled.encode(e.input.pair or "").ids) for e in examples]
    optimiser = _optimiser(encoder, heads, recipe)
    steps = recipe.epochs * -(-len(examples) // recipe.batch)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.06 * steps), (steps - step) / (0.94 * steps))
    )
    for _ in range(recipe.epochs):
        encoder.train()
        losses = []
        for batch in _batches([len(each) for each in ids], recipe.batch, chance):
            pooled = encoder(pad_sequence([ids[i] for i in batch], batch_first=True))
            loss = _loss(pooled, [examples[i] for i in batch], heads, recipe.smoothing)
            torch.autograd.backward(loss)
            nn.utils.clip_grad_norm_([*encoder.parameters(), *heads.parameters()], 1.0)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
            losses.append(loss.item())
        encoder.eval()
        yield sum(losses) / len(losses)


def new_heads(options: Mapping[str, Sequence[str]]) -> nn.ModuleDict:
    heads = nn.ModuleDict({name: nn.Linear(WIDTH, len(each)) for name, each in options.items()})
    for parameter in heads.parameters():
        nn.init.zeros_(parameter)
    return heads


def _optimiser(encoder: Encoder, heads: nn.ModuleDict, recipe: Recipe) -> torch.optim.Optimizer:
    encoder.layers[: recipe.frozen_layers].requires_grad_(False)
    groups = [
        {"params": layer.parameters(), "lr": recipe.rate * recipe.layer_decay**depth}
        for depth, layer in enumerate(reversed(list(encoder.layers)[recipe.frozen_layers :]))
    ]
    return torch.optim.AdamW([*groups, {"params": heads.parameters(), "lr": 1e-3}], fused=True)


def _batches(lengths: list[int], size: int, chance: random.Random) -> list[list[int]]:
    """Batches of about one length, because padding costs as much time as text."""
    order = sorted(range(len(lengths)), key=lambda i: lengths[i] + chance.uniform(0, 3))
    batches = [order[start : start + size] for start in range(0, len(order), size)]
    chance.shuffle(batches)
    return batches


def _loss(pooled: Tensor, batch: list[Example], heads: nn.ModuleDict, smoothing: float) -> Tensor:
    losses = [
        functional.cross_entropy(heads[name](row), torch.tensor(label), label_smoothing=smoothing)
        for row, example in zip(pooled, batch, strict=True)
        for name, label in example.labels.items()
    ]
    return torch.stack(losses).sum() / len(batch)

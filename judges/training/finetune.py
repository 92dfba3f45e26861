"""Fine-tunes one encoder on all the points at once."""

import random
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from judges.local.network import WIDTH, compile_tokenizer
from judges.training.encoder import Encoder
from judges.training.examples import Example

THREADS = 2
REPORTS = 10


@dataclass(frozen=True)
class Recipe:
    """The hyperparameters of one pass."""

    rate: float
    frozen_layers: int
    batch: int = 16
    layer_decay: float = 0.9
    """Each layer learns this much more slowly than the one above it."""
    smoothing: float = 0.05


def finetune(
    encoder: Encoder,
    tokenizer: Tokenizer,
    examples: Sequence[Example],
    heads: nn.ModuleDict,
    recipe: Recipe,
) -> Iterator[str]:
    """Train the encoder and the heads in place, in one pass, and yield lines of progress."""
    compiled = compile_tokenizer(tokenizer)
    examples = [example for example in examples if example.input.pair]
    ids = [torch.tensor(compiled.encode(e.input.pair or "").ids) for e in examples]
    batches = _batches([len(each) for each in ids], recipe.batch, random.Random(0))
    optimiser, steps = _optimiser(encoder, heads, recipe), len(batches)
    learning = [each for group in optimiser.param_groups for each in group["params"]]
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.06 * steps), (steps - step) / (0.94 * steps))
    )

    def learn(part: list[int]) -> tuple[float, Sequence[Tensor]]:
        pooled = encoder(pad_sequence([ids[i] for i in part], batch_first=True))
        loss = _loss(pooled, [examples[i] for i in part], heads, recipe.smoothing) / recipe.batch
        return loss.item(), torch.autograd.grad(loss, learning, materialize_grads=True)

    yield f"{len(examples)} examples, {sum(map(len, ids))} tokens"
    encoder.train()
    losses = []
    # Each thread takes its share of a batch. Torch's own threads wait for each other at every
    # operation, which is very slow on a busy machine.
    torch.set_num_threads(1)
    with ThreadPoolExecutor(THREADS) as pool:
        for step, batch in enumerate(batches, start=1):
            parts = [batch[first::THREADS] for first in range(min(THREADS, len(batch)))]
            shares, gradients = zip(*pool.map(learn, parts), strict=True)
            for parameter, first, *others in zip(learning, *gradients, strict=True):
                parameter.grad = sum(others, first).contiguous()
            nn.utils.clip_grad_norm_(learning, 1.0)
            optimiser.step()
            schedule.step()
            losses.append(sum(shares))
            if step * REPORTS % steps < REPORTS:
                yield f"step {step} of {steps}: loss {sum(losses) / len(losses):.3f}"
                losses.clear()
    encoder.eval()


def new_heads(options: Mapping[str, Sequence[str]]) -> nn.ModuleDict:
    heads = nn.ModuleDict({name: nn.Linear(WIDTH, len(options[name])) for name in sorted(options)})
    for parameter in heads.parameters():
        nn.init.zeros_(parameter)
    return heads


def _optimiser(encoder: Encoder, heads: nn.ModuleDict, recipe: Recipe) -> torch.optim.Optimizer:
    for depth, layer in enumerate(encoder.layers):
        layer.requires_grad_(depth >= recipe.frozen_layers)
    groups = [
        {"params": layer.parameters(), "lr": recipe.rate * recipe.layer_decay**depth}
        for depth, layer in enumerate(reversed(list(encoder.layers)[recipe.frozen_layers :]))
    ]
    return torch.optim.AdamW([*groups, {"params": heads.parameters(), "lr": 1e-3}], fused=True)


def _batches(lengths: list[int], size: int, rng: random.Random) -> list[list[int]]:
    """Return shuffled batches of similar length, because padding costs as much time as text."""
    order = sorted(range(len(lengths)), key=lambda i: lengths[i] + rng.uniform(0, 3))
    batches = [order[start : start + size] for start in range(0, len(order), size)]
    rng.shuffle(batches)
    return batches


def _loss(pooled: Tensor, batch: list[Example], heads: nn.ModuleDict, smoothing: float) -> Tensor:
    losses = [
        functional.cross_entropy(heads[name](row), torch.tensor(label), label_smoothing=smoothing)
        for row, example in zip(pooled, batch, strict=True)
        for name, label in example.labels.items()
    ]
    return torch.stack(losses).sum()

"""Fine-tunes the encoder: `python -m ops.models.fine_tune CHECKPOINT`. Run again, it goes on from that file."""

import random
import time
from pathlib import Path

import click
import numpy as np
import torch
from sklearn.metrics import balanced_accuracy_score

from ops.models import data, mixture
from ops.models.network import Network
from pipeline.classifier.encoder.vocabulary import Vocabulary
from pipeline.system.atomic_file import atomic_file
from pipeline.system.terminal import say

RATE, LAYER_DECAY, HEAD_RATE, VECTOR_RATE = 1.3e-4, 0.92, 1e-3, 1.5e-4
WARM_UP, SMOOTHING, TYPICAL_BATCH = 150, 0.04, 64
SAVE_EVERY, VALIDATE_EVERY = 200, 1000
WATCHED = ("tweeteval", "umsab", "goemotions", "dynasent", data.WRITTEN)
# bfloat16 is over twice as fast where the processor has it, and far slower where it is emulated.
BFLOAT16 = torch.cpu._is_avx512_bf16_supported()


def optimiser_for(network: Network) -> torch.optim.AdamW:
    depth = len(network.layers)
    groups = [
        {"params": [network.own_vectors], "lr": VECTOR_RATE},
        {"params": [network.positions, *network.norm.parameters()], "lr": RATE * LAYER_DECAY**depth},
        {"params": network.head.parameters(), "lr": HEAD_RATE},
    ]
    for number, layer in enumerate(network.layers, 1):
        groups.append({"params": layer.parameters(), "lr": RATE * LAYER_DECAY ** (depth - number)})
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)


def logits_of(network: Network, batch: mixture.Batch) -> torch.Tensor:
    with torch.autocast("cpu", torch.bfloat16, enabled=BFLOAT16):
        return network([[draw.tokens for draw in group] for group in batch])


def loss_of(network: Network, batch: mixture.Batch) -> torch.Tensor:
    draws = [draw for group in batch for draw in group]
    priors, labels = torch.tensor([draw.log_priors for draw in draws]), torch.tensor([draw.label for draw in draws])
    targets = (1 - SMOOTHING) * torch.nn.functional.one_hot(labels, 3) + SMOOTHING * priors.softmax(dim=1)
    losses = torch.nn.functional.cross_entropy(logits_of(network, batch) + priors, targets, reduction="sum")
    return losses / TYPICAL_BATCH


@torch.no_grad()
def macro_recall(network: Network, prefix: str) -> float:
    """On the validation parts of the corpora whose names start so."""
    examples = [row for name in mixture.DRAWS if name.startswith(prefix) for row in data.split(name).validation]
    tokens = network.vocabulary.tokens([row.text for row in examples])
    draws = [mixture.Draw(ids, data.LABELS.index(row.label), ()) for ids, row in zip(tokens, examples, strict=True)]
    groups = mixture.in_groups(draws)
    said = np.concatenate([logits_of(network, [group]).argmax(dim=1) for group in groups])
    return 100 * balanced_accuracy_score([draw.label for group in groups for draw in group], said)


@click.command(help=__doc__)
@click.argument("checkpoint", type=Path)
@click.option("--scale", default=1.0, help="Draw this many times the usual number of texts.")
def main(checkpoint: Path, scale: float) -> None:
    torch.manual_seed(0)
    network = Network(Vocabulary.load())
    batches, optimiser = mixture.batches(network.vocabulary, scale), optimiser_for(network)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / WARM_UP, (len(batches) - step) / max(1, len(batches) - WARM_UP))
    )
    parts = {"network": network, "optimiser": optimiser, "schedule": schedule}
    if checkpoint.exists():
        for name, state in torch.load(checkpoint).items():
            parts[name].load_state_dict(state)
    first, started, losses = schedule.last_epoch, time.monotonic(), []
    say(f"{sum(len(group) for batch in batches for group in batch):,} texts; {first:,} steps are done")
    for step, batch in enumerate(batches[first:], first + 1):
        torch.manual_seed(random.Random(step).getrandbits(32))  # so that an interruption changes nothing
        loss = loss_of(network.train(), batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step(), schedule.step(), optimiser.zero_grad()
        losses.append(loss.item())
        if step % SAVE_EVERY == 0 or step == len(batches):
            with atomic_file(checkpoint, []) as file:
                torch.save({name: part.state_dict() for name, part in parts.items()}, file)
            left = (time.monotonic() - started) / (step - first) * (len(batches) - step) / 60
            say(f"Step {step:,} of {len(batches):,}: loss {np.mean(losses[-SAVE_EVERY:]):.3f}, {left:.0f} minutes left")
        if step % VALIDATE_EVERY == 0 or step == len(batches):
            say(", ".join(f"{prefix} {macro_recall(network.eval(), prefix):.1f}" for prefix in WATCHED))


if __name__ == "__main__":
    main()

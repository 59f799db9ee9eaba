"""The training loop and the loss that every kind of tuning shares."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from tqdm import trange

from fewrank.errors import ModelError
from fewrank.training.trainable import Trainable


def tune(
    model: torch.nn.Module,
    next_loss: Callable[[], Tensor],
    steps: int,
    learning_rate: float,
    title: str,
) -> None:
    """Update `model` in place with AdamW, a tenth of warm-up and linear decay.

    Embedding tables stay frozen: they are most of a multilingual model, and a few examples
    touch few of their rows. Dropout stays off: it costs much on a CPU, and these runs are short.
    """
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model.to(device).eval()
    for module in model.modules():
        if isinstance(module, torch.nn.Embedding):
            module.requires_grad_(False)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, learning_rate, fused=True)
    warm_up = max(1, steps // 10)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / warm_up, (steps - step) / max(1, steps - warm_up))
    )
    for _ in trange(steps, desc=title, disable=None):
        with torch.autocast(device, torch.bfloat16, enabled=_has_bfloat16(device)):
            loss = next_loss()
        if not loss.isfinite():
            raise ModelError(f"{title} diverged. Lower its learning_rate in params.yaml.")
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    model.cpu()


def average(models: Sequence[Trainable]) -> Trainable:
    """The first model, given the mean weights of all (Wortsman et al., 2022, "Model soups")."""
    with torch.no_grad():
        for weights in zip(*(model.parameters() for model in models), strict=True):
            weights[0].copy_(torch.stack(weights).mean(dim=0))
    return models[0]


def similarities(left: Tensor, right: Tensor) -> Tensor:
    """Cosines of unit vectors, in full precision: bf16 cannot tell close ones apart."""
    with torch.autocast(left.device.type, enabled=False):
        return left @ right.T


def contrastive_loss(logits: Tensor, gains: Tensor, negative: Tensor) -> Tensor:
    """InfoNCE of each positive against its row's negatives, weighted by its share of the gain.

    All three are shaped (anchors, candidates). A pair with no gain that is not `negative` is
    ignored, and positives do not compete with each other.
    """
    gains, negative = gains.to(logits.device), negative.to(logits.device)
    against = logits.masked_fill(~negative, -1e4).logsumexp(dim=1, keepdim=True)
    totals = gains.sum(dim=1, keepdim=True)
    losses = torch.nn.functional.softplus(against - logits) * gains / totals.clamp(min=1e-9)
    return losses.sum() / (totals > 0).sum().clamp(min=1)


def _has_bfloat16(device: str) -> bool:
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    # Emulated bf16 is far slower than float32.
    return bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())

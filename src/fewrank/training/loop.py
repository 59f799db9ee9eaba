"""The training loop and the loss that every kind of tuning shares."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from fewrank.errors import ModelError
from fewrank.progress import progress
from fewrank.training.trainable import Trainable


def tune(
    model: torch.nn.Module,
    next_loss: Callable[[], Tensor],
    steps: int,
    learning_rate: float,
    title: str,
    after_step: Callable[[int], None] = lambda done: None,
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
    for done in progress(range(1, steps + 1), title):
        with _fastest_precision(device):
            loss = next_loss()
        if not loss.isfinite():
            raise ModelError(f"{title} diverged. Lower its learning_rate in params.yaml.")
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        after_step(done)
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


@contextmanager
def _fastest_precision(device: str) -> Iterator[None]:
    """bf16 only where the processor has it: emulated, it is far slower than float32."""
    if device == "cuda":
        whole, partly = torch.cuda.is_bf16_supported(including_emulation=False), False
    else:
        whole = torch.cpu._is_amx_tile_supported()
        partly = not whole and torch.cpu._is_avx512_bf16_supported()
    attention = _Float32Attention() if partly else nullcontext()
    with torch.autocast(device, torch.bfloat16, enabled=whole or partly), attention:
        yield


class _Float32Attention(TorchFunctionMode):
    """Without AMX, torch's bf16 attention takes as long as the rest of a step."""

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is not torch.nn.functional.scaled_dot_product_attention:
            return function(*args, **kwargs or {})

        def widened(value: Any) -> Any:
            return value.float() if getattr(value, "dtype", None) == torch.bfloat16 else value

        with torch.autocast("cpu", enabled=False):
            named = {name: widened(value) for name, value in (kwargs or {}).items()}
            return function(*map(widened, args), **named)

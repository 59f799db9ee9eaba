"""EmbedHalluc's generator (Jian, Gao and Vosoughi, 2022): a conditional WGAN-GP.

It models each example's distance from its class's mean, at unit scale. So it needs no tanh,
which would bound what is not bounded, and an untrained one already gives the right class.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn

_NOISE = 100
_WIDTHS = (128, 256)
_PENALTY = 100
_CRITIC_STEPS = 5
_BATCH = 16
_DRAWN = 256


class Hallucinator:
    """Learns from examples of any one shape: sentence vectors, or sequences of token embeddings."""

    def __init__(self, examples: Tensor, classes: Tensor, seed: int, steps: int = 300) -> None:
        self._shape, flat = examples.shape[1:], examples.flatten(1)
        members = nn.functional.one_hot(classes).float()
        self._means = members.T @ flat / members.sum(dim=0).clamp(min=1)[:, None]
        offsets = flat - self._means[classes]
        self._spread = offsets.std(correction=0).clamp(min=1e-6)
        self._random = torch.Generator().manual_seed(seed)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self._generator = _generator(_NOISE + len(self._means), flat.shape[1])
            self._train(offsets / self._spread, classes, steps)
        self._generator.eval()
        # A briefly trained generator varies too little, and shifts every class the same way.
        with torch.no_grad():
            drawn = self._offsets(classes[torch.arange(_DRAWN) * len(classes) // _DRAWN])
        self._shift = drawn.mean(dim=0)
        self._scale = self._spread / (drawn - self._shift).std()

    def __call__(self, classes: Tensor) -> Tensor:
        """One new example of each of these classes."""
        with torch.no_grad():
            flat = self._means[classes] + self._scale * (self._offsets(classes) - self._shift)
        return flat.reshape(len(classes), *self._shape)

    def _offsets(self, classes: Tensor) -> Tensor:
        noise = torch.randn(len(classes), _NOISE, generator=self._random)
        offsets: Tensor = self._generator(self._given(noise, classes))
        return offsets

    def _given(self, rows: Tensor, classes: Tensor) -> Tensor:
        return torch.cat([rows, nn.functional.one_hot(classes, len(self._means))], dim=1)

    def _train(self, real: Tensor, classes: Tensor, steps: int) -> None:
        critic = _critic(real.shape[1] + len(self._means))
        criticise, improve = (
            torch.optim.Adam(each.parameters(), 2e-4, betas=(0.5, 0.999), fused=True)
            for each in (critic, self._generator)
        )
        for step in range(steps):
            rows = torch.randint(len(real), (_BATCH,))
            own, improving = classes[rows], step % _CRITIC_STEPS == 0
            with torch.set_grad_enabled(improving):
                fake = self._offsets(own)
            between = torch.lerp(real[rows], fake.detach(), torch.rand(_BATCH, 1)).requires_grad_()
            together = torch.cat([fake.detach(), real[rows], between])
            of_fake, of_real, mixed = critic(self._given(together, own.repeat(3))).chunk(3)
            [slope] = torch.autograd.grad(mixed.sum(), between, create_graph=True)
            penalty = ((slope.norm(dim=1) - 1) ** 2).mean()
            _descend(criticise, of_fake.mean() - of_real.mean() + _PENALTY * penalty)
            if improving:
                _descend(improve, -critic(self._given(fake, own)).mean())


def _descend(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward(inputs=optimizer.param_groups[0]["params"])  # type: ignore[no-untyped-call]
    optimizer.step()


def _generator(inputs: int, outputs: int) -> nn.Sequential:
    layers: list[nn.Module] = [nn.Linear(inputs, _WIDTHS[0]), nn.LeakyReLU(0.2)]
    for narrow, wide in pairwise(_WIDTHS):
        layers += [nn.Linear(narrow, wide), nn.BatchNorm1d(wide), nn.LeakyReLU(0.2)]
    return nn.Sequential(*layers, nn.Linear(_WIDTHS[-1], outputs))


def _critic(inputs: int) -> nn.Sequential:
    wide = _WIDTHS[-1]
    return nn.Sequential(
        *(nn.Linear(inputs, wide), nn.LeakyReLU(0.2)),
        *(nn.Linear(wide, wide), nn.Dropout(0.4), nn.LeakyReLU(0.2)),
        nn.Linear(wide, 1),
    )

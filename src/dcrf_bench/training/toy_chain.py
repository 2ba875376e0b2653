"""The layer's tutorial: a CRF learns a small hidden Markov model from labelled samples."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from dcrf_bench.crf import DCRF
from dcrf_bench.settings.toy import ToyChain
from dcrf_bench.temporal.chain import ChainBatch
from dcrf_bench.training.sequences import flips, stays

DECODERS = ("frame", "marginals", "viterbi")
# Keeps a score finite when the samples lack some move or symbol.
WEIGHT_DECAY = 0.01


class HiddenMarkovModel(NamedTuple):
    """This chain starts in each state equally often."""

    moves: Tensor  # (states, states)
    emissions: Tensor  # (symbols, states)

    @classmethod
    def of(cls, chain: ToyChain) -> "HiddenMarkovModel":
        """Give each state a clear symbol and a vague one, which other states emit more often."""
        own, others = torch.eye(chain.states, dtype=torch.bool), chain.states - 1
        clear, vague = (
            torch.where(own, chain.fidelity * ours, (1 - chain.fidelity) * theirs / others)
            for ours, theirs in ((5 / 8, 1 / 4), (3 / 8, 3 / 4))
        )
        moves = torch.where(own, chain.stay, (1 - chain.stay) / others)
        return cls(moves, torch.cat([clear, vague]))

    def sample(self, sequences: int, length: int) -> tuple[Tensor, Tensor]:
        """Draw symbols and the states behind them, each (sequences, length)."""
        path = [torch.randint(len(self.moves), (sequences,))]
        while len(path) < length:
            path.append(self.moves[path[-1]].multinomial(1)[:, 0])
        states = torch.stack(path, dim=1)
        return self.emissions.T[states.flatten()].multinomial(1).view_as(states), states


def train_crf(symbols: Tensor, states: Tensor, shape: torch.Size) -> tuple[Tensor, Tensor]:
    """Fit emission scores of this shape, and transitions, by the negative log-likelihood."""
    emissions = torch.zeros(shape, requires_grad=True)
    layer = DCRF(shape[1], initial=torch.zeros(shape[1], shape[1]))
    optimizer = torch.optim.LBFGS(
        [emissions, layer.weight],
        max_iter=100,
        tolerance_change=1e-6,
        line_search_fn="strong_wolfe",
    )

    def loss() -> Tensor:
        optimizer.zero_grad()
        size = emissions.square().sum() + layer.weight.square().sum()
        value = (layer.nll(emissions[symbols], states).sum() + WEIGHT_DECAY * size) / len(states)
        value.backward()
        return value

    optimizer.step(loss)
    return emissions.detach(), layer.transitions.detach()


def study(chain: ToyChain, seed: int) -> Iterator[dict[str, str | float]]:
    """Yield a row for each decoder of the trained and the true model, and one for the truth."""
    torch.manual_seed(seed)
    true = HiddenMarkovModel.of(chain)
    training = true.sample(chain.train_sequences, chain.length)
    symbols, states = true.sample(chain.test_sequences, chain.length)
    emissions, transitions = train_crf(*training, true.emissions.shape)
    models = {
        "crf": ChainBatch(emissions[symbols], chain.transition_scale * transitions),
        "true": ChainBatch(true.emissions.log()[symbols], true.moves.log()),
    }
    for name, model in models.items():
        for decoder in DECODERS:
            yield {"model": name, "decoder": decoder} | _measures(model.decode(decoder), states)
    yield {"model": "truth", "decoder": "truth"} | _measures(states, states)


def _measures(decoded: Tensor, states: Tensor) -> dict[str, str | float]:
    right = (decoded == states).numpy()
    return {
        "frames_right": float(right.mean()),
        "sequences_right": float(right.all(axis=1).mean()),
        "flips": int(flips(decoded.numpy()).sum()),
        "stickiness": float(stays(decoded.numpy()).mean()),
    }

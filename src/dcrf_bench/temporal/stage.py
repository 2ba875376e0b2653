"""A temporal module with its objective and its decoder, for any task."""

import inspect
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn

from dcrf_bench.common.lazy import on_first_use
from dcrf_bench.settings.run import BaseRunSettings
from dcrf_bench.settings.systems import ModuleEntry
from dcrf_bench.temporal.checked import CheckedModule, as_tensor, shape_of
from dcrf_bench.temporal.methods import TRAINING_HOOKS, Hook, find_method
from dcrf_bench.temporal.own_files import class_of, explained

# Only on use, so that the id of a run without a chain does not hold the CRF layer's source.
if TYPE_CHECKING:
    from dcrf_bench.temporal import chain
else:
    (chain,) = on_first_use(__package__, "chain")

NO_LABEL = -100  # which torch's losses leave out
INPUTS = {"temporal": "scores", "whole": "spectra", "audio": "audio"}  # by role
LEAST_PROBABILITY = 1e-8


class States(NamedTuple):
    """What a task says of its states. A module's constructor may name the last two."""

    number: int
    states_are_ordered: bool = True  # so that the size of a move has a meaning
    last_is_rest: bool = False


class Labels(Protocol):
    """A batch's labels, in each form that an objective needs."""

    def cross_entropy(self, probabilities: Tensor) -> Tensor:
        """Return the task's usual loss of the states' probabilities."""

    def allowed(self) -> Tensor:
        """Return which states fit, as (batch, frames, states). All do where there is no label."""

    def named(self) -> dict[str, Tensor]:
        """Return each (batch, frames) that a module's own `loss` can ask for."""


class TemporalStage(CheckedModule):
    """The module that `model.temporal` names, with `model.objective` and `model.decoder`.

    `labels` are the keys of `Labels.named`. A user's whole model stands here too, with no front
    end before it: it is built from `sizes`, and takes samples if it has a `hop`.
    """

    def __init__(
        self,
        settings: BaseRunSettings,
        states: States,
        labels: tuple[str, ...],
        sizes: tuple[int, ...] = (),
        hop: int | None = None,
    ) -> None:
        system, own = settings.system, settings.models.get(settings.model.temporal)
        sizes = sizes or (states.number,)
        if own:
            with explained(own):
                module = _built(class_of(own), sizes, states, own.settings)
        else:
            module = _built_in(system.module, settings, states)
        super().__init__(module, own, sizes[0], states.number, hop)

        self.input_name = INPUTS[own.role if own else "temporal"]
        self.hooks = {
            "loss": Hook((self.input_name, "probabilities", *labels), needed=labels),
            "best_path": Hook(takes_first=f"the {self.input_name}"),
            "as_chain": Hook(takes_first="the scores"),
        } | TRAINING_HOOKS
        self.methods = {name: find_method(module, name, hook) for name, hook in self.hooks.items()}
        self.objective, self.decoder = settings.objective, settings.decoder
        self.afterwards = None
        if self.decoder == "viterbi" and not self.methods["as_chain"]:
            self.afterwards = _built_in(settings.systems["none_viterbi"].module, settings, states)

    def loss(
        self,
        scores: Tensor,
        lengths: Tensor | None,
        labels: Labels,
        probabilities: Tensor | None = None,
    ) -> Tensor:
        """Return the objective. `probabilities` are its output, if the caller has that already."""
        if self.objective == "output":
            return self._output_loss(scores, lengths, labels, probabilities)
        if self.objective == "likelihood":
            return self._likelihood_loss(scores, lengths, labels, probabilities)
        if self.objective == "scores":  # the module still learns, but teaches the front end nothing
            of_output = self._output_loss(scores.detach(), lengths, labels, None)
        else:
            of_output = self._output_loss(scores, lengths, labels, probabilities)
        return of_output + labels.cross_entropy(scores[..., : self.outputs].softmax(dim=-1))

    def _output_loss(
        self, scores: Tensor, lengths: Tensor | None, labels: Labels, output: Tensor | None
    ) -> Tensor:
        if self.methods["loss"]:
            return self._own_loss(scores, lengths, labels.named())
        return labels.cross_entropy(self(scores, lengths) if output is None else output)

    def _likelihood_loss(
        self, scores: Tensor, lengths: Tensor | None, labels: Labels, output: Tensor | None
    ) -> Tensor:
        """Return the negative log-likelihood of all paths that fit, for each labelled frame."""
        allowed = labels.allowed()
        labelled = ~allowed.all(dim=-1)
        if self.methods["as_chain"]:
            every = self.chain(scores, lengths)
            total = every.mmi_loss(every.only(allowed))
        else:  # with no transitions, each frame is a chain of its own
            output = self(scores, lengths) if output is None else output
            total = -((output * allowed).sum(dim=-1)[labelled] + LEAST_PROBABILITY).log().sum()
        return total / labelled.sum().clamp(min=1)

    def _own_loss(self, inputs: Tensor, lengths: Tensor | None, named: dict[str, Tensor]) -> Tensor:
        """Weigh each piece by its labelled frames. One with none is never shown to the module."""
        own, total, frames = self.methods["loss"], inputs.new_zeros((), requires_grad=True), 0
        assert own
        asked = {name: named[name] for name in own.asks if name in named}
        labelled = torch.stack(list(asked.values())).ne(NO_LABEL).all(dim=0)
        for rows, piece in self.pieces(inputs, lengths):
            if count := int(labelled[rows].sum()):
                given = {name: asked[name][rows, : self.frames(piece)] for name in asked}
                if "probabilities" in own.asks:
                    given["probabilities"] = self(piece)
                loss = own(**given, **{self.input_name: piece})
                if not isinstance(loss, Tensor) or loss.shape not in ((), piece.shape[:1]):
                    raise self.fault(f"loss returned {shape_of(loss)}, but must return one number")
                if not loss.requires_grad and self.objective != "scores":
                    raise self.fault("no gradient passes through loss, so it cannot learn")
                total, frames = total + count * loss.mean(), frames + count
        return total / max(frames, 1)

    @property
    def has_chain(self) -> bool:
        return bool(self.methods["as_chain"] or self.afterwards)

    @property
    def has_decoder(self) -> bool:
        """Tell whether its usual answer is a path, and not the peak of its output in each frame."""
        return self.decoder != "own" or self.methods["best_path"] is not None

    def chain(self, scores: Tensor, lengths: Tensor | None) -> "chain.ChainBatch":
        """Return the module's own chain, or else the hand-set costs over the log of its output."""
        module: Any = self.module
        if self.afterwards:
            module, scores = self.afterwards, (self(scores, lengths) + LEAST_PROBABILITY).log()
        found = module.as_chain(scores)
        if not isinstance(found, tuple) or len(found) != 2:
            raise self.fault("as_chain must return the scores and the transitions")
        return chain.ChainBatch(*found, getattr(module, "gamma", 1.0), lengths)

    def chain_decoder(self, decoder: str) -> str | None:
        """Return the decoder of its chain that `path` uses when given this one, if it uses any."""
        decoder = self.decoder if decoder == "own" else decoder
        return decoder if self.has_chain and decoder != "own" else None

    def path(self, scores: Tensor, lengths: Tensor | None, decoder: str = "own") -> Tensor | None:
        """Return a state for each frame, or None if the answer is the peak of the output.

        A test condition may name another decoder than the stage's own.
        """
        if of_chain := self.chain_decoder(decoder):
            return self.chain(scores, lengths).decode(of_chain)
        if (decoder := self.decoder if decoder == "own" else decoder) == "own":
            own = self.methods["best_path"]
            return self.unpadded(self._own_path, scores, lengths) if own else None
        found = scores[..., : self.outputs] if decoder == "frame" else self(scores, lengths)
        return found.argmax(dim=-1)

    def _own_path(self, inputs: Tensor) -> Tensor:
        own, expected = self.methods["best_path"], (len(inputs), self.frames(inputs))
        assert own
        path = as_tensor(own(inputs), inputs)
        if shape_of(path) != expected:
            raise self.fault(
                f"best_path returned {shape_of(path)}, not (batch, frames), {expected}"
            )
        if path.is_floating_point() or path.min() < 0 or path.max() >= self.outputs:
            raise self.fault(f"best_path must return integers from 0 to {self.outputs - 1}")
        return path.long()


def _built_in(entry: ModuleEntry | None, settings: BaseRunSettings, states: States) -> nn.Module:
    assert entry
    values = {name: attrgetter(key)(settings) for name, key in entry.settings.items()}
    return _built(entry.load(), (states.number,), states, {**entry.options, **values})


def _built(kind: Any, sizes: tuple[int, ...], states: States, values: dict[str, Any]) -> nn.Module:
    named = inspect.signature(kind).parameters
    facts = {name: getattr(states, name) for name in States._fields[1:] if name in named}
    return kind(*sizes, **facts | values)

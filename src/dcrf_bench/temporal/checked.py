"""Calling a module, ours or a user's: it sees no padding, and what it returns is checked."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dcrf_bench.common.errors import InputError
from dcrf_bench.settings.own_models import OwnModel
from dcrf_bench.settings.run import BaseRunSettings
from dcrf_bench.temporal.own_files import class_of, explained


class CheckedModule(nn.Module):
    """This maps (batch, frames, inputs) to (batch, frames, outputs), or with a `hop` samples.

    Sequences of unequal length go to the module one at a time, unless it `takes_lengths`.
    """

    def __init__(
        self,
        module: nn.Module,
        own: OwnModel | None,
        inputs: int,
        outputs: int,
        hop: int | None = None,
    ) -> None:
        super().__init__()
        self.module, self.own = module, own
        self.inputs, self.outputs, self.hop = inputs, outputs, hop

    def forward(self, inputs: Tensor, lengths: Tensor | None = None) -> Tensor:
        if getattr(self.module, "takes_lengths", False):
            return self.output(inputs, lengths)
        return self.unpadded(self.output, inputs, lengths)

    def output(self, inputs: Tensor, *lengths: Tensor | None) -> Tensor:
        """Return what the module's `forward` gives, if that has the right shape."""
        output = as_tensor(self.module(inputs, *lengths), inputs)
        expected = (len(inputs), self.frames(inputs), self.outputs)
        if (found := shape_of(output)) == expected:
            return output if output.is_floating_point() else output.to(inputs.dtype)
        message = (
            f"given {tuple(inputs.shape)}, forward returned {found}, but must return one tensor "
            f"of shape {expected}, which is (batch, frames, {self.outputs})"
        )
        if self.hop:
            message += ". Frame i is centred on sample i * hop, so there are 1 + samples // hop"
        elif found == (*expected[:2], 12):
            message += ". For a model that gives the 12 classes itself, set `role: whole`"
        raise self.fault(message)

    def frames(self, inputs: Tensor) -> int:
        return 1 + inputs.shape[1] // self.hop if self.hop else inputs.shape[1]

    def pieces(self, inputs: Tensor, lengths: Tensor | None) -> Iterator[tuple[slice, Tensor]]:
        """Yield parts of the batch that have no padding, each with its rows."""
        if lengths is None:
            yield slice(None), inputs
            return
        for item, frames in enumerate(lengths.tolist()):
            size = frames * self.hop - 1 if self.hop else frames
            yield slice(item, item + 1), inputs[item, None, :size]

    def unpadded(
        self, call: Callable[[Tensor], Tensor], inputs: Tensor, lengths: Tensor | None
    ) -> Tensor:
        """Apply `call` to each piece, and pad its results with zeros."""
        if lengths is None:
            return call(inputs)
        rows = [call(piece)[0] for _, piece in self.pieces(inputs, lengths)]
        return nn.utils.rnn.pad_sequence(rows, batch_first=True)

    def fault(self, message: str) -> InputError:
        return InputError(f"{self.own.source if self.own else type(self.module)}: {message}")


def own_front_end(settings: BaseRunSettings, inputs: int, outputs: int) -> CheckedModule | None:
    """Build the user's model that `model.front_end` names, if it names one."""
    own = next((each for each in settings.own_models.values() if each.role == "front_end"), None)
    if own is None:
        return None
    with explained(own):
        return CheckedModule(class_of(own)(inputs, outputs, **own.settings), own, inputs, outputs)


def as_tensor(output: Any, like: Tensor) -> Any:
    """Convert the answer of an outside tracker, which may be a NumPy array."""
    return torch.tensor(output.copy()).to(like.device) if isinstance(output, np.ndarray) else output


def shape_of(output: Any) -> tuple[int, ...] | str:
    return tuple(output.shape) if isinstance(output, Tensor) else f"a {type(output).__name__}"

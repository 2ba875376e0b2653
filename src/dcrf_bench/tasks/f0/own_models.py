"""A user's own `nn.Module` as a tracker, in each of its roles."""

from typing import Any, ClassVar

from torch import Tensor

from dcrf_bench.tasks.f0.grid import PitchRange
from dcrf_bench.tasks.f0.models.network import NetworkTracker
from dcrf_bench.tasks.f0.settings import F0Settings
from dcrf_bench.tasks.f0.states import cross_entropy, nearest_states, read_lines
from dcrf_bench.tasks.f0.system import Lines, Segments, Tracker
from dcrf_bench.training.own_module import OwnModule


class OwnTracker(Tracker):
    """Trains and decodes by the model's own methods, where it has them."""

    compass: ClassVar[PitchRange]

    def wrap(self, settings: F0Settings, *sizes: int, hop: int | None = None) -> None:
        model, states = settings.models[settings.model.temporal], self.compass.pitches + 1
        self.wrapper = OwnModule(model, *sizes, labels=("states", "midi"), classes=states, hop=hop)

    def inputs(self, batch: Segments) -> Tensor:
        """What the model is given in training."""
        raise NotImplementedError

    def whole_input(self, audio: Tensor, voices: int) -> Tensor:
        """What it is given of one recording."""
        raise NotImplementedError

    def own_method(self, name: str) -> Any:
        return self.wrapper.methods[name]

    def loss(self, batch: Segments) -> Tensor:
        midi = batch.midi.flatten(0, 1)
        if not self.own_method("loss"):
            return cross_entropy(self.wrapper(self.inputs(batch)), midi, self.compass)
        labels = {"states": nearest_states(midi, self.compass), "midi": midi}
        return self.wrapper.loss(self.inputs(batch), None, labels)

    def follow(self, audio: Tensor, voices: int = 1) -> Lines:
        inputs = self.whole_input(audio, voices)
        path = self.wrapper.best_path(inputs, None) if self.own_method("best_path") else None
        return read_lines(self.wrapper(inputs), self.compass, path)


class OwnTemporalTracker(OwnTracker, NetworkTracker):
    reads: ClassVar = (*NetworkTracker.reads, "training.transition_lr_factor")
    frozen_starts_from = "none"  # for its scores

    def __init__(self, settings: F0Settings) -> None:
        super().__init__(settings)
        self.wrap(settings, self.compass.pitches + 1)

    def inputs(self, batch: Segments) -> Tensor:
        return self.batch_scores(batch)

    def whole_input(self, audio: Tensor, voices: int) -> Tensor:
        return self.track_scores(audio, voices)

    def start_from(self, weights: dict[str, Tensor]) -> None:
        self.load_state_dict(self.state_dict() | weights)

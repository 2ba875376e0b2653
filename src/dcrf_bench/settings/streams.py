"""The settings of the two-stream model."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dcrf_bench.settings.fields import Count, Section


class StreamsSettings(Section):
    count: Annotated[Count, Field(le=2)] = 2
    """`dcrf_streams`: two streams and a gate, or one stream alone."""
    tracker: Literal["crf", "none", "bilstm"] = "crf"
    """What follows a voice through time: a dCRF-T, nothing, or a BiLSTM."""
    start: Literal["harmonic", "random"] = "harmonic"
    """Its templates start as harmonic series, or at random as the paper's front end does."""
    supervision: Literal["target", "side", "both_voices"] = "target"
    """Trained on the target's labels; also on which voice is upper; also on the interferer's."""

    @model_validator(mode="after")
    def _sides_need_two(self) -> Self:
        if self.count == 1 and self.supervision != "target":
            raise ValueError(f"streams.supervision: {self.supervision} needs two streams")
        return self

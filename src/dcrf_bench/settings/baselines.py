"""The settings of the classic systems."""

from typing import Annotated

from pydantic import Field

from dcrf_bench.settings.fields import Count, Positive, Section, Whole


class BandSettings(Section):
    cost_per_bin: Positive = 1.0
    """`none_viterbi`: what a move costs for each bin that it crosses."""
    leap_cost: Positive = 6.0
    """The most that a move can cost."""


class PyinSettings(Section):
    window_seconds: Annotated[Positive, Field(ge=0.03, le=0.5)] = 0.093
    """The length of pYIN's analysis window."""
    threshold: Annotated[Positive, Field(lt=1)] = 0.1
    """The mean of the beta distribution over YIN's thresholds."""
    octaves_per_second: Annotated[Positive, Field(ge=5, le=100)] = 35.92
    """The fastest change of pitch that it allows."""
    resolution: Annotated[Positive, Field(ge=0.05, le=1)] = 0.1
    """Semitones between its pitch states."""


class GmmSettings(Section):
    components: Annotated[Count, Field(le=256)] = 4
    """Gaussians in each pitch state."""
    variance_floor: Positive = 0.1
    """The least variance, as a share of the mean variance of a bin in the training mixtures."""
    acoustic_scale: Positive = 0.1
    """Log-likelihoods are multiplied by this for decoding."""
    epochs: Count = 16
    """The training mixtures are those of this many epochs."""
    iterations: Annotated[Whole, Field(ge=0)] = 4
    """Baum-Welch iterations after the start from labels. The best validated one is kept."""


class DnnSettings(Section):
    units: Count = 64
    """Channels in each hidden layer of the time-delay network."""
    acoustic_scale: Positive = 1.0
    """Its log posteriors, less the log priors, are multiplied by this."""


class FineTuningSettings(Section):
    lr: Positive = 0.0003
    """Adam's learning rate for MMI and sMBR."""
    epochs: Count = 100
    """Length of the fine-tuning."""
    acoustic_scale: Positive = 0.3
    """Takes the place of `dnn_hmm.acoustic_scale`, in the loss and in decoding."""

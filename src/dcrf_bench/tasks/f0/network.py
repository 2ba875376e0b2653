"""The trackers that are trained here: a front end with a temporal module, or a user's model."""

from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from dcrf_bench.results.model_file import ModelFile
from dcrf_bench.tasks.f0 import spectrum
from dcrf_bench.tasks.f0.batches import Segments
from dcrf_bench.tasks.f0.grid import HOP, RATE, WHOLE_RANGE, PitchRange
from dcrf_bench.tasks.f0.layers import COARSE, PHRASE_CONTEXT
from dcrf_bench.tasks.f0.settings import F0Settings
from dcrf_bench.tasks.f0.states import PitchLabels, read_tracks
from dcrf_bench.tasks.f0.tracker import PitchTracks, Tracker
from dcrf_bench.temporal.checked import own_front_end
from dcrf_bench.temporal.stage import States, TemporalStage

PIECE = 7600  # frames that are scored at once: a whole window of `predict`, in bounded memory
ONSET_WEIGHT = 3  # of their loss, beside that of the pitches
RMS = 0.1  # of the audio that a user's model is given, as in the paper's task


class StagedTracker(Tracker):
    """A tracker that is trained and decoded through its temporal stage."""

    pitch_range: ClassVar[PitchRange] = WHOLE_RANGE
    has_onsets = False

    def make_stage(self, *sizes: int, hop: int | None = None) -> TemporalStage:
        states = States(self.pitch_range.pitches + 1, last_is_rest=True)
        return TemporalStage(self.settings, states, ("states", "midi"), sizes, hop)

    def inputs(self, audio: Tensor, voices: int) -> Tensor:
        """Turn (batch, channels, samples) into the stage's input: a sequence for each voice."""
        raise NotImplementedError

    def track_inputs(self, audio: Tensor, voices: int) -> Tensor:
        """Return the stage's input for one whole recording."""
        return self.inputs(audio[None], voices)

    def loss(self, batch: Segments) -> Tensor:
        device = next(self.parameters()).device
        audio, midi, onsets = (torch.from_numpy(each).to(device) for each in batch)
        voices = min(midi.shape[1], self.voices[-1])  # a melody's labels have a row for each lead
        inputs, found = self.split(self.inputs(audio[:, None], voices))
        midi, onsets = (each[:, : len(inputs) // len(audio)] for each in (midi, onsets))
        loss = self.temporal.loss(inputs, None, PitchLabels(midi.flatten(0, 1), self.pitch_range))
        if found is None:
            return loss
        known = (midi > 0) & ~onsets.isnan()
        wrong = nn.functional.binary_cross_entropy_with_logits(
            found.view_as(midi)[known], onsets[known], reduction="sum"
        )
        return loss + ONSET_WEIGHT * wrong / midi.numel()

    def split(self, inputs: Tensor) -> tuple[Tensor, Tensor | None]:
        """Part the stage's input from the scores of onsets, if it has those."""
        return (inputs[..., :-1], inputs[..., -1]) if self.has_onsets else (inputs, None)

    def predict(self, audio: Tensor, voices: int = 1) -> PitchTracks:
        tracks = self.decode(self.track_inputs(audio, voices))
        return PitchTracks(*(values.cpu().numpy() for values in tracks))

    def decode(self, inputs: Tensor) -> tuple[Tensor, ...]:
        """Turn one recording's `inputs` into the fields of `PitchTracks`."""
        inputs, onsets = self.split(self.of_its_lead(inputs))
        path, guesses = self.temporal.path(inputs, None, self.decoder), None
        if decoder := self.temporal.chain_decoder(self.decoder):
            # In a rest, the pitch is that of the same decoder if it may never rest.
            sounds = torch.arange(self.temporal.outputs) < self.pitch_range.pitches
            guesses = (
                self.temporal.chain(inputs, None).only(sounds.to(inputs.device)).decode(decoder)
            )
        tracks = read_tracks(self.temporal(inputs), self.pitch_range, path, guesses)
        return self.in_voices(tracks if onsets is None else (*tracks, onsets.sigmoid()))

    def in_voices(self, tracks: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        """Give the pitches that were found to voices. With one voice there is nothing to do."""
        return tracks

    def of_its_lead(self, inputs: Tensor) -> Tensor:
        """Choose among the sequences of a model that has an answer for several kinds of lead."""
        return inputs[self.leads.index(self.lead), None] if self.leads[1:] else inputs

    def made_up_batch(self, frames: int) -> Segments:
        """Return two tones, each followed by a rest."""
        midi = np.array([[57.0], [58]]) * (np.arange(frames) < frames // 2)
        hz = (440 * 2 ** ((midi - 69) / 12) * (midi > 0)).repeat(HOP, axis=1)[:, :-HOP]
        noise = np.random.default_rng(0).normal(0, 0.01, hz.shape)
        audio = np.sin(2 * np.pi * hz.cumsum(axis=1) / RATE) * (hz > 0) + noise
        labels = midi[:, None].repeat(len(self.leads), axis=1).astype(np.float32)
        return Segments(audio.astype(np.float32), labels, np.zeros_like(labels))


class NetworkTracker(StagedTracker):
    """A task's subclass names its front end, and the facts of it below."""

    # From `spectrum.powers` to (batch * voices, frames, states).
    built_in: ClassVar[type[nn.Module]]
    context: ClassVar[int]  # frames to each side that can move a score
    outputs: ClassVar[dict[int, list[int]]] = {1: [0]}  # those that each number of voices uses

    def __init__(self, settings: F0Settings) -> None:
        super().__init__(settings)
        scores = len(self.outputs) * (self.pitch_range.pitches + 1)
        own = own_front_end(settings, spectrum.VIEWS * spectrum.BINS, scores)
        self.front_end, self.is_own = own or self.built_in(settings.model), own is not None
        self.has_onsets = settings.model.onsets and not self.is_own
        self.temporal = self.make_stage()
        reach = self.context + spectrum.REACH + PHRASE_CONTEXT * (settings.model.phrase_units > 0)
        self.margin = reach + -reach % COARSE  # frames to each side whose samples can move a score

    @staticmethod
    def as_shipped(settings: F0Settings) -> "NetworkTracker":
        """Build the task's shipped model, by its own settings and not the study's."""
        assert settings.start_file
        file = ModelFile.read(settings.start_file)
        return file.system(file.settings(type(settings)))

    def inputs(self, audio: Tensor, voices: int) -> Tensor:
        # All training audio has a floor, and the long layers are misled by silence that has none.
        if self.settings.model.phrase_units and not (self.training or self.is_own):
            audio = spectrum.with_noise_floor(audio)
        power = spectrum.powers(audio).sum(dim=1)  # since the channels' samples could cancel
        if not self.is_own:
            quick = self.training and self.settings.training.bfloat16
            with torch.autocast(power.device.type, torch.bfloat16, enabled=quick):
                return self.front_end(power, voices)
        scores = self.front_end(spectrum.views(power)[0].flatten(2))
        by_voice = scores.unflatten(-1, (len(self.outputs), -1))[:, :, self.outputs[voices]]
        return by_voice.transpose(1, 2).flatten(0, 1)

    def track_inputs(self, audio: Tensor, voices: int) -> Tensor:
        """Score it in pieces, whose margins leave no trace of the cuts."""
        pieces, margin = [], self.margin
        for first in range(0, 1 + audio.shape[1] // HOP, PIECE):
            start, stop = max(0, first - margin), first + PIECE + margin
            scores = self.inputs(audio[None, :, start * HOP : stop * HOP], voices)
            pieces.append(scores[:, first - start :][:, :PIECE])
        return torch.cat(pieces, dim=1)


class AudioModel(StagedTracker):
    """A user's model that gives one voice's states from samples."""

    def __init__(self, settings: F0Settings) -> None:
        super().__init__(settings)
        self.temporal = self.make_stage(RATE, HOP, hop=HOP)
        self.tunes_threshold = not settings.system.learns

    def inputs(self, audio: Tensor, voices: int) -> Tensor:
        return RMS * audio.shape[-1] ** 0.5 * nn.functional.normalize(audio.mean(dim=1))

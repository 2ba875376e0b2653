"""An answer, drawn over the spectrogram of its recording."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
import torch
from matplotlib.axes import Axes

from dcrf_bench.audio.grid import FeatureSettings
from dcrf_bench.common.figure_style import legend_below, octave_ticks, panels, themed
from dcrf_bench.common.outputs import Output
from dcrf_bench.prediction.sound import PICTURE_FRAMES, Sound
from dcrf_bench.prediction.tables import NAMES
from dcrf_bench.tasks.f0 import spectrum
from dcrf_bench.tasks.f0.grid import FRAME_RATE, HOP, RATE, STEPS
from dcrf_bench.tasks.f0.notes import Note, semitones_sharp

VOICE_COLOURS, CLASS_COLOUR = ("#d55e00", "#0072b2", "#009e73", "#cc79a7"), "#00e5ff"
DEPTH_DB = 55
LEAP = 1.5  # semitones, across which no line is drawn


def draw_voices(
    output: Output, sound: Sound, midi: np.ndarray, tuning: float, notes: list[Note]
) -> None:
    """Draw each voice of (voices, frames) with NaN in a rest, and a dot where each note starts."""
    decibels = _spectrogram(sound, 1 + midi.shape[1] // PICTURE_FRAMES)
    times, sharp = np.arange(midi.shape[1]) / FRAME_RATE, semitones_sharp(tuning)
    pitches = midi[np.isfinite(midi)]
    low, high = np.quantile(pitches, [0.002, 0.998]) if len(pitches) else (40, 80)
    with _panels(output, f"{sound.name} (A4 = {tuning:g} Hz)", [1], 4.2) as (axes,):
        bins = spectrum.FIRST + (np.array([0, spectrum.BINS]) - 0.5) / STEPS
        extent = (-0.5 / FRAME_RATE, times[-1] + 0.5 / FRAME_RATE, bins[0], bins[1])
        shades = {"vmin": decibels.max() - DEPTH_DB, "vmax": decibels.max() + 15}
        axes.imshow(decibels.T, "gray_r", origin="lower", aspect="auto", extent=extent, **shades)
        for voice, line in enumerate(midi):
            leaps = 1 + np.flatnonzero(np.abs(np.diff(line)) > LEAP)
            points = (np.insert(values, leaps, np.nan) for values in (times, line))
            axes.plot(*points, color=VOICE_COLOURS[voice], linewidth=2, label=f"Voice {voice + 1}")
            starts = np.reshape([(n.start, n.midi) for n in notes if n.voice == voice], (-1, 2))
            axes.plot(*starts.T, "o", color=VOICE_COLOURS[voice], mec="white", markersize=5)
        ticks = [note for note in range(12, 120) if note % 12 in (0, 4, 7)]
        axes.set_yticks(np.add(ticks, sharp), [f"{NAMES[n % 12]}{n // 12 - 1}" for n in ticks])
        axes.set(ylabel="Pitch", ylim=(low - 6, min(high + 14, 119)))
        if len(midi) > 1:
            axes.legend()
            legend_below(axes)


def draw_classes(
    output: Output, title: str, table: pd.DataFrame, spectra: np.ndarray, features: FeatureSettings
) -> None:
    """Draw a table of pitch classes. `spectra` has evenly spaced frames of the whole recording."""
    rows = table.iloc[np.linspace(0, len(table) - 1, len(spectra)).astype(int)].reset_index()
    rows = rows.dropna(subset="pitch_class")
    step, classes = features.bins_per_semitone, rows.pitch_class.to_numpy(int)
    # A pitch class has no octave, so its mark goes on the lowest strong partial of that class.
    bins = step * (classes[:, None] + np.arange(0, features.bins // step, 12))
    heights = np.where(
        bins < features.bins, spectra[rows.index.to_numpy()[:, None], bins % features.bins], 0
    )
    octaves = (heights >= 0.6 * heights.max(axis=1, keepdims=True)).argmax(axis=1)
    with _panels(output, title, [5, 3], 6.5) as (top, bottom):
        extent = (0, max(table.time.max(), 0.02), -0.5, features.bins - 0.5)
        top.imshow(spectra.T, "magma", origin="lower", aspect="auto", extent=extent)
        marks = step * (classes + 12 * octaves)
        top.scatter(rows.time, marks, s=3, color=CLASS_COLOUR, linewidths=0)
        top.set_yticks(*octave_ticks(features.bins, step))
        shades = {"c": rows.confidence, "cmap": "viridis_r", "vmin": 0, "vmax": 1}
        points = bottom.scatter(rows.time, classes, s=14, marker="s", linewidths=0, **shades)
        bottom.set_yticks(range(12), NAMES)
        bottom.set(ylabel="Pitch class", ylim=(-0.6, 11.6), xlim=extent[:2])
        bottom.figure.colorbar(points, ax=bottom, label="Confidence", pad=0.01)


@contextmanager
def _panels(output: Output, title: str, ratios: list[int], height: float) -> Iterator[list[Axes]]:
    """Yield panels over one axis of time, the first for a spectrogram, and then save them."""
    with themed():
        figure, axes = panels(len(ratios), 1, height, sharex=True, height_ratios=ratios)
        axes[0].set_title(title)
        axes[0].grid(False)
        axes[-1].set_xlabel("Time (s)")
        yield axes
        figure.savefig(drawn := io.BytesIO(), format=output.path.suffix[1:].lower())
    output.write(drawn.getvalue())


def _spectrogram(sound: Sound, every: int) -> np.ndarray:
    """Return the spectrum in dB of one frame in `every`."""
    columns = []
    for audio, kept, first in sound.windows(RATE, HOP):
        each = (spectrum.powers(torch.from_numpy(channel)) for channel in audio)
        power = np.sum([found[kept][-first % every :: every].numpy() for found in each], axis=0)
        # The longest window, as high as it reaches.
        columns.append(np.where(power[:, 0] > 0, power[:, 0], power[:, 1]))
    return 10 * np.log10(np.concatenate(columns) + 1e-30)

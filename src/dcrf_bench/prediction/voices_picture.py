"""Every voice over the spectrogram of its recording."""

import io

import numpy as np
import torch

from dcrf_bench.common.figure_style import legend_below, panels, themed
from dcrf_bench.prediction.sound import Sound
from dcrf_bench.prediction.tables import NAMES
from dcrf_bench.tasks.f0 import spectrum
from dcrf_bench.tasks.f0.grid import FRAME_RATE, HOP, RATE, STEPS

COLOURS = "#d55e00", "#0072b2", "#009e73", "#cc79a7"
COLUMNS, DEPTH_DB = 3000, 55
LEAP = 1.5  # semitones, across which no line is drawn


def draw_voices(sound: Sound, midi: np.ndarray, sharp: float, title: str, kind: str) -> bytes:
    """`midi` is (voices, frames), with NaN in a rest. `kind` is png, pdf or svg."""
    decibels, times = (
        _spectrogram(sound, 1 + midi.shape[1] // COLUMNS),
        np.arange(midi.shape[1]) / FRAME_RATE,
    )
    pitches = midi[np.isfinite(midi)]
    low, high = np.quantile(pitches, [0.002, 0.998]) if len(pitches) else (40, 80)
    with themed():
        figure, (axes,) = panels(1, 1, 4.2)
        bins = spectrum.FIRST + (np.array([0, spectrum.BINS]) - 0.5) / STEPS
        extent = (-0.5 / FRAME_RATE, times[-1] + 0.5 / FRAME_RATE, bins[0], bins[1])
        shades = {"vmin": decibels.max() - DEPTH_DB, "vmax": decibels.max() + 15}
        axes.imshow(decibels.T, "gray_r", origin="lower", aspect="auto", extent=extent, **shades)
        for voice, line in enumerate(midi):
            leaps = 1 + np.flatnonzero(np.abs(np.diff(line)) > LEAP)
            points = (np.insert(values, leaps, np.nan) for values in (times, line))
            axes.plot(*points, color=COLOURS[voice], linewidth=2, label=f"Voice {voice + 1}")
        ticks = [note for note in range(12, 120) if note % 12 in (0, 4, 7)]
        axes.set_yticks(np.add(ticks, sharp), [f"{NAMES[n % 12]}{n // 12 - 1}" for n in ticks])
        axes.set(
            xlabel="Time (s)", ylabel="Pitch", title=title, ylim=(low - 6, min(high + 14, 119))
        )
        axes.grid(False)
        if len(midi) > 1:
            axes.legend()
            legend_below(axes)
        figure.savefig(drawn := io.BytesIO(), format=kind)
    return drawn.getvalue()


def _spectrogram(sound: Sound, every: int) -> np.ndarray:
    """Of every so many frames, in dB."""
    columns = []
    for audio, kept, first in sound.windows(RATE, HOP):
        each = (spectrum.powers(torch.from_numpy(channel)) for channel in audio)
        power = np.sum([found[kept][-first % every :: every].numpy() for found in each], axis=0)
        # The longest window, as high as it reaches.
        columns.append(np.where(power[:, 0] > 0, power[:, 0], power[:, 1]))
    return 10 * np.log10(np.concatenate(columns) + 1e-30)

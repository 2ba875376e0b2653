"""Finds tracks that are one recording, though in another format, at another gain, or trimmed.

A coarse outline of each track finds where two would line up. Their waveforms then decide, since
two takes can share every note, but only copies share their phases.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

RATE, WINDOW, HOP = 8000, 1024, 256
SOUNDING = 0.03  # of the loudest frame's amplitude
LEAST_SHARED = 0.6  # of the outline of the track that has less of it
LEAST_ALIKE = 0.7  # the correlation of the shorter outline with its stretch of the longer
LEAST_CORRELATION = 0.9  # of the waveforms
LEAST_IN_A_MIX = 0.15  # the correlation of a mix with a part that is 16 dB under the rest
# A part fits its mix this many times as well as 30 to 400 ms off. Other takes reach 2.3.
LEAST_SHARPNESS = 3
_NEARBY = np.r_[-400:-30, 30:400]  # in ms
SLACK = 4 * HOP  # how far the outlines may misplace the waveforms
PIECE, MOST_PIECES = 6 * WINDOW, 40
_AT_ONCE = 2**20  # numbers in one transform


class Fingerprint(NamedTuple):
    """A track from its first sound to its last, in some 60 MB an hour."""

    wave: np.ndarray
    outline: np.ndarray  # each frame's spectrum as one complex number; 0 where it is quiet

    @classmethod
    def of(cls, samples: np.ndarray, rate: int) -> Self:
        wave = np.pad(soxr.resample(samples - samples.mean(), rate, RATE), WINDOW)
        wave /= max(np.abs(wave).max(), 1e-30)
        frames, taper = sliding_window_view(wave, WINDOW)[::HOP], np.hanning(WINDOW).astype("f")
        angles = np.random.default_rng(0).uniform(0, 2 * np.pi, WINDOW // 2 + 1)
        points, levels = [], []
        for start in range(0, len(frames), step := _AT_ONCE // WINDOW):
            spectra = np.abs(fft.rfft(frames[start : start + step] * taper))
            points.append(np.arctan2(spectra @ np.sin(angles), spectra @ np.cos(angles)))
            levels.append(np.linalg.norm(spectra, axis=1))
        level = np.concatenate(levels)
        sounding = level >= SOUNDING * level.max()
        first, last = np.flatnonzero(sounding)[[0, -1]]
        outline = np.exp(1j * np.concatenate(points))
        # The mean is removed, or all tracks of one timbre would look alike.
        outline = ((outline - outline[sounding].mean()) * sounding)[first : last + 1]
        wave = wave[first * HOP : last * HOP + WINDOW]
        return cls(wave.astype(np.float16), outline.astype(np.complex64))


def same_recordings(sounds: Sequence[Fingerprint]) -> list[tuple[int, int]]:
    """Return the places of each two that are one recording, or a recording and its excerpt."""
    return sorted(
        (min(short, long), max(short, long))
        for short, long, delay in _lined_up(sounds)
        if _correlation(sounds[short], sounds[long], delay) >= LEAST_CORRELATION
    )


def parts_of_mixes(
    parts: Sequence[Fingerprint], mixes: Sequence[Fingerprint]
) -> Iterator[tuple[int, int]]:
    """Yield the places of each part and each mix in which it sounds.

    A band changes the outline, so here the phases under 1 kHz find where the two line up.
    """
    spectra: list[dict[int, np.ndarray]] = [{} for _ in mixes]  # by size
    for part_place, part in enumerate(parts):
        own: dict[int, np.ndarray] = {}
        for place, mix in enumerate(mixes):
            size = _power_of_two(len(part.wave) + len(mix.wave))
            fit = np.abs(
                fft.ifft(_phases(mix, size, spectra[place]) * _phases(part, size, own).conj())
            )
            best = int(fit.argmax())
            if fit[best] >= LEAST_SHARPNESS * fit.take(best + _NEARBY, mode="wrap").max():
                delay = best * size // len(fit)
                if (
                    _correlation(part, mix, delay - size * (delay > len(mix.wave)))
                    >= LEAST_IN_A_MIX
                ):
                    yield part_place, place


def _phases(sound: Fingerprint, size: int, known: dict[int, np.ndarray]) -> np.ndarray:
    """Return the spectrum under 1 kHz, with every magnitude set to 1."""
    if size not in known:
        known[size] = np.sign(fft.rfft(sound.wave.astype("f"), size)[: size * 1000 // RATE])
    return known[size]


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def _lined_up(sounds: Sequence[Fingerprint]) -> Iterator[tuple[int, int, int]]:
    """Yield each track with a longer one of a like outline, and the sample at which it starts."""
    order = sorted(range(len(sounds)), key=lambda place: len(sounds[place].outline))
    outlines = [sounds[place].outline for place in order]
    energies = np.array([np.linalg.norm(outline) ** 2 for outline in outlines])
    sizes = [_power_of_two(2 * len(outline)) for outline in outlines]
    for size, alike in groupby(range(len(order)), key=sizes.__getitem__):
        longs = list(alike)
        for start in range(0, longs[-1], step := max(1, _AT_ONCE // size)):
            block = outlines[start : min(start + step, longs[-1])]
            spectra = np.array([fft.fft(outline, size).conj() for outline in block])
            for long in (long for long in longs if long > start):
                shared = fft.ifft(fft.fft(outlines[long], size) * spectra[: long - start]).real
                least = np.minimum(energies[start : start + len(shared)], energies[long])
                for row in np.flatnonzero(shared.max(axis=1) >= LEAST_SHARED * least):
                    lag = int(shared[row].argmax())
                    lag -= size * (lag >= len(outlines[long]))
                    under = outlines[long][max(0, lag) : max(0, lag + len(block[row]))]
                    scale = np.sqrt(energies[start + row]) * np.linalg.norm(under)
                    if shared[row, lag] >= LEAST_ALIKE * scale:
                        yield order[start + row], order[long], HOP * lag


def _correlation(first: Fingerprint, second: Fingerprint, delay: int) -> float:
    """Correlate pieces from all of the shorter track, at the best delay near the given one."""
    if len(first.wave) > len(second.wave):
        return _correlation(second, first, -delay)
    short, long = first.wave, second.wave
    count = min(MOST_PIECES, -(-len(short) // PIECE))
    starts = np.linspace(0, max(0, len(short) - PIECE), count).astype(int)
    ours = _pieces(short, starts, min(PIECE, len(short)))
    theirs = _pieces(long, starts + delay - SLACK, size := ours.shape[1] + 2 * SLACK)
    cross = (fft.rfft(theirs) * fft.rfft(ours, size).conj()).sum(axis=0)
    # The envelope, from positive frequencies alone, as the delay is no whole number of samples.
    envelope = 2 * np.abs(fft.ifft(cross, size)[: 2 * SLACK + 1])
    best = envelope.argmax()
    scale = np.linalg.norm(ours) * np.linalg.norm(theirs[:, best : best + ours.shape[1]])
    return float(envelope[best] / max(scale, 1e-30))


def _pieces(wave: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
    places = starts[:, None] + np.arange(length)
    return wave.take(places, mode="clip").astype("f") * ((places >= 0) & (places < len(wave)))

"""Tests whether labels fit their audio, and finds the likely cause where they do not."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import soxr
from scipy import fft

from dcrf_bench.datasets.labels import INACTIVE, Notes, hz_to_midi, midi_to_hz
from dcrf_bench.patches.safe_librosa import librosa

RATE, WINDOW, HOP = 16_000, 1024, 800
TOLERANCE = 0.8  # semitones
SOUNDING = 0.1  # of the track's RMS
SLACK_SECONDS = 0.1
GOOD = 0.7  # an explanation must bring the agreement up to this
CLEARLY = 0.15  # labels are refused if undoing a slip adds this much
LONGEST_DELAY_SECONDS = 10
LEAST_KEPT = 0.7  # of the labelled frames, by a delay that explains a misfit
# The share of the pitched frames that may follow the last label. Sound labels leave up to 0.24.
MOST_AFTER_LABELS = 1 / 3
# Another octave must fit this many times as well. For sound labels it fits at most 1.1 times.
OCTAVE_MARGIN = 1.2
LEAST_SALIENCE = 0.7  # sound labels have 1.2 or more, even in a mix


@dataclass(frozen=True)
class TrackedPitch:
    """The pitch that YIN, a plain tracker, finds in a solo."""

    seconds: float
    times: np.ndarray
    midi: np.ndarray  # NaN where it is quiet

    @classmethod
    def of(cls, samples: np.ndarray, rate: int) -> Self:
        wave = soxr.resample(samples - samples.mean(), rate, RATE)
        wave /= max(wave.std(), 1e-30)
        framing = {"frame_length": WINDOW, "hop_length": HOP}
        hz = librosa.yin(wave, fmin=32, fmax=2200, sr=RATE, **framing)  # type: ignore[arg-type]
        level = librosa.feature.rms(y=wave, **framing)[0]  # type: ignore[arg-type]
        midi = np.where(level > SOUNDING, hz_to_midi(hz), np.nan)
        return cls(len(samples) / rate, np.arange(len(hz)) * HOP / RATE, midi)

    @property
    def pitched_times(self) -> np.ndarray:
        """The times at which the pitch is steady, which leaves out breaths and consonants."""
        steady = np.abs(np.diff(self.midi)) < TOLERANCE
        return self.times[1:-1][steady[:-1] & steady[1:]]

    def agreement(self, notes: Notes, delay: float = 0) -> float:
        """Return the share of labelled frames in which it finds the labelled pitch class."""
        labels = notes.at(self.times - delay)
        apart = np.abs((self.midi - labels + 6) % 12 - 6)[labels != INACTIVE]
        return float((apart < TOLERANCE).mean()) if len(apart) else 0.0

    def coverage(self, notes: Notes) -> float:
        """Return the share of pitched frames that have a label."""
        labels = notes.at(self.pitched_times)
        return float((labels != INACTIVE).mean()) if len(labels) else 1.0


def early_end(notes: Notes, seconds: float, pitch: TrackedPitch | None) -> str | None:
    """Say so if the labels stop while the music goes on. A mix has no tracked `pitch`."""
    last = notes.last_row_seconds or notes.end_seconds.max(initial=0)
    after = last + 2 * SLACK_SECONDS
    if pitch is None:
        share = 1 - after / seconds
    else:
        share = np.sum(pitch.pitched_times > after) / max(1, len(pitch.pitched_times))
    # A file that has rows in its rests would have them up to the end.
    if share > (0.05 if notes.last_row_seconds else MOST_AFTER_LABELS):
        return f"ends at {last:,.2f} s, but the sound goes on to {seconds:,.2f} s. Is it cut short?"
    return None


def octave_error(notes: Notes, samples: np.ndarray, rate: int) -> str | None:
    """Say so if the audio's harmonics are those of another octave. This works in a mix too."""
    times = np.arange(0, len(samples), rate * HOP / RATE) / rate
    midi = notes.exactly_at(times)
    if not midi.any():
        return None
    labelled = np.flatnonzero(midi)
    chosen, size = labelled[:: 1 + len(labelled) // 100], 2 * WINDOW * rate // RATE
    places = (times[chosen, None] * rate).astype(int) + np.arange(size) - size // 2
    frames = samples.take(places, mode="clip") * np.hanning(size).astype(np.float32)
    spectra = np.sqrt(np.abs(fft.rfft(frames, 2 * size)[:, : 2 * WINDOW + 1]))
    spectra /= spectra.mean(axis=1, keepdims=True) + 1e-30
    bins = midi_to_hz(midi[chosen, None]) * 2 * size / rate
    salience = {octaves: _salience(spectra, bins * 2.0**octaves) for octaves in range(-3, 4)}
    best = max(salience, key=salience.__getitem__)
    if salience[best] < max(LEAST_SALIENCE, OCTAVE_MARGIN * salience[0]):
        return None
    distance = "an octave" if abs(best) == 1 else f"{abs(best)} octaves"
    return f"is {distance} {'below' if best > 0 else 'above'} the audio"


def _salience(spectra: np.ndarray, bins: np.ndarray) -> float:
    """Return how far the first six harmonics of `bins` stand above the gaps between them."""

    def level(multiples: np.ndarray) -> np.ndarray:
        places = np.rint(bins * multiples).clip(max=spectra.shape[1] - 1).astype(int)
        return np.take_along_axis(spectra, places, axis=1)

    harmonics = np.arange(1, 7)
    gaps = (level(harmonics - 0.5) + level(harmonics + 0.5)) / 2
    return float(((level(harmonics) - gaps) / np.sqrt(harmonics)).mean())


def misfit(
    notes: Notes, audio: TrackedPitch, others: dict[str, TrackedPitch], least: float
) -> str | None:
    """Say what is wrong with the labels, and why. `others` are the song's other tracks."""
    last, agreement = notes.end_seconds.max(), audio.agreement(notes)
    # A last note may be held a little past the end of a trimmed recording.
    too_long = notes.start_seconds.max() > audio.seconds + SLACK_SECONDS or last > audio.seconds + 2
    if not too_long and (not least or agreement >= max(least, 1 - CLEARLY)):
        return None
    score, cause = max(_explanations(notes, audio, others), key=lambda each: round(each[0], 1))
    fault = f"has the audio's pitch in only {agreement:.0%} of its frames"
    if too_long:
        fault = f"runs to {last:,.2f} s, but the audio lasts {audio.seconds:,.2f} s"
    elif agreement >= least:
        return f"{fault}. {cause}" if score > agreement + CLEARLY else None
    if agreement >= max(least, GOOD) and score < agreement + 0.1:
        cause = "Was the audio cut short?"
    elif score < GOOD:
        cause = "Is it another track's file, or a score that is not aligned with the recording?"
    return f"{fault}. {cause}"


def _explanations(
    notes: Notes, audio: TrackedPitch, others: dict[str, TrackedPitch]
) -> Iterator[tuple[float, str]]:
    """Yield each slip with the agreement once it is undone. The first of equals is named."""
    starts, ends = notes.start_seconds, notes.end_seconds
    in_seconds = replace(notes, start_seconds=starts / 1000, end_seconds=ends / 1000)
    if ends.max() > 20 * audio.seconds:
        score = max(GOOD, audio.agreement(in_seconds))
        yield score + 1, "Its times look like milliseconds; if so, set annotation_units to ms"
    for unit, pitches, words in (
        ("midi", midi_to_hz(notes.unrounded).clip(max=1000), "MIDI numbers, not hertz"),
        ("hz", hz_to_midi(notes.unrounded), "hertz, not MIDI numbers"),
    ):
        cause = f"Its pitches look like {words}; set annotation_units to {unit}"
        yield audio.agreement(replace(notes, unrounded=pitches)), cause
    for name, other in others.items():
        yield other.agreement(notes), f"It fits {name}, so it looks like that track's file"
    for step in (*range(-5, 0), *range(1, 7)):
        cause = f"The audio is {step:+d} semitones from it; is its instrument a transposing one?"
        yield audio.agreement(replace(notes, unrounded=notes.unrounded + step)), cause
    delays = np.arange(-LONGEST_DELAY_SECONDS, LONGEST_DELAY_SECONDS, 0.05)
    # Labels that are moved off the audio would leave a few frames that fit by chance.
    counts = [np.count_nonzero(notes.at(audio.times - delay) != INACTIVE) for delay in delays]
    delays = delays[np.array(counts) >= LEAST_KEPT * max(counts)]
    score, delay = max((audio.agreement(notes, delay), delay) for delay in delays)
    yield score, f"It fits if {delay:+.2f} s is added to its times"

"""Tests whether labels fit their audio, and finds the likely cause where they do not."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import soxr
from scipy import fft

from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.labels import INACTIVE, Notes, hz_to_midi, midi_to_hz
from dcrf_bench.datasets.tracks import SLACK_SECONDS, Recording
from dcrf_bench.patches.safe_librosa import librosa

RATE, WINDOW, HOP = 16_000, 1024, 800
TOLERANCE = 0.8  # semitones
SOUNDING = 0.1  # of the track's RMS
USUAL_AGREEMENT, USUAL_COVERAGE = 0.8, 0.7  # sound labels of singers have 0.83 and 0.72 or more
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
        """Return the times at which the pitch is steady, so not in breaths and consonants."""
        steady = np.abs(np.diff(self.midi)) < TOLERANCE
        return self.times[1:-1][steady[:-1] & steady[1:]]

    def agreement(self, notes: Notes, delay: float = 0) -> float:
        """Return the share of labelled frames in which it finds the labelled pitch class."""
        labels = notes.at(self.times - delay)
        apart = np.abs((self.midi - labels + 6) % 12 - 6)[labels != INACTIVE]
        return float((apart < TOLERANCE).mean()) if len(apart) else 0.0


def check_labels(
    recording: Recording, pitches: dict[str, TrackedPitch], least: float, in_hertz: bool
) -> Iterator[str]:
    """Raise for labels that would give wrong numbers, and yield remarks on the others.

    `pitches` are those of the song's tracks, by source. Pitch classes have no octave, and frames
    with no label are not scored, so such faults are refused only `in_hertz`, where those are rests.
    """
    notes, pitch = recording.notes, pitches[recording.source]
    mixed = in_hertz and recording.is_mix  # the tracker cannot follow a lead in a mix
    others = {source: each for source, each in pitches.items() if each is not pitch}
    if len(notes.pitches) and (fault := misfit(notes, pitch, others, 0 if mixed else least)):
        raise InputError(f"{notes.source} {fault}")
    times = pitch.times if mixed else pitch.pitched_times
    octave, gap = octave_error(recording), early_end(recording, times)
    grave = octave or (gap and not mixed)
    coverage = np.mean(notes.at(times) != INACTIVE) if len(times) else 1
    if not (mixed or gap) and coverage < USUAL_COVERAGE:
        gap = f"covers only {coverage:.0%} of the pitched sound; the rest has no label"
        grave = grave or coverage < least
    faults = [f"{notes.source} {fault}" for fault in (octave, gap) if fault]
    if grave and in_hertz and least:
        raise InputError("\n".join(faults))
    yield from filter(None, [*faults, notes.remark])
    if not mixed and len(notes.pitches) and (agreement := pitch.agreement(notes)) < USUAL_AGREEMENT:
        yield f"a pitch tracker confirms only {agreement:.0%} of the labelled frames"
    if (late := notes.end_seconds.max(initial=0) - pitch.seconds) > SLACK_SECONDS:
        yield f"the last note is held {late:.2f} s past the end of the audio"
    if notes.overlap > 0.01:
        yield f"notes overlap {notes.overlap:.0%} of the time; the later one counts"


def early_end(recording: Recording, times: np.ndarray) -> str | None:
    """Say so if the labels stop while the music, which sounds at these times, goes on."""
    notes, seconds = recording.notes, recording.seconds
    last = notes.last_row_seconds or notes.end_seconds.max(initial=0)
    share = np.sum(times > last + 2 * SLACK_SECONDS) / max(1, len(times))
    # A file that has rows in its rests would have them up to the end.
    if share > (0.05 if notes.last_row_seconds else MOST_AFTER_LABELS):
        return f"ends at {last:,.2f} s, but the sound goes on to {seconds:,.2f} s. Is it cut short?"
    return None


def octave_error(recording: Recording) -> str | None:
    """Say so if the audio's harmonics are those of another octave. This works in a mix too."""
    times, rate = np.arange(0, recording.seconds, HOP / RATE), recording.sample_rate
    midi = recording.notes.exactly_at(times)
    if not len(labelled := np.flatnonzero(midi)):
        return None
    chosen, size = labelled[:: 1 + len(labelled) // 100], 2 * WINDOW * rate // RATE
    places = (times[chosen, None] * rate).astype(int) + np.arange(size) - size // 2
    frames = recording.samples.take(places, mode="clip") * np.hanning(size).astype(np.float32)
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

"""mir_eval's measures of a melody, of several pitches and of notes. They need only NumPy.

Pitches are MIDI numbers (voices, frames), with 0 in a rest. A measure with nothing to count is NaN.
"""

import numpy as np

from dcrf_bench.datasets.labels import Notes

TOLERANCE = 0.5  # semitones
ONSET_SECONDS = 0.05
OFFSET_SHARE = 0.2  # of the true note's length, but at least ONSET_SECONDS
REPEAT_SECONDS = 0.1  # the longest gap before a note that counts as repeated
Count = int | np.integer


def share(hits: np.ndarray) -> float:
    """Return the share of hits, or NaN if there is no frame to count."""
    return float(hits.mean()) if hits.size else np.nan


def overall_accuracy(true: np.ndarray, guess: np.ndarray, voiced: np.ndarray) -> float:
    """Return the share of frames with the right pitch, or rightly without one."""
    return share(np.where(true > 0, (np.abs(guess - true) < TOLERANCE) & voiced, ~voiced))


def melody(true: np.ndarray, guess: np.ndarray, voiced: np.ndarray) -> dict[str, float]:
    """Return the measures of a melody. The raw ones count a guess in a frame that is not voiced."""
    sung, error = true > 0, guess - true
    # A guess of 0 is no pitch, although it lies whole octaves below every C.
    same_chroma = (np.abs((error + 6) % 12 - 6) < TOLERANCE) & (guess != 0)
    return {
        "overall_accuracy": overall_accuracy(true, guess, voiced),
        "raw_pitch_accuracy": share(np.abs(error[sung]) < TOLERANCE),
        "raw_chroma_accuracy": share(same_chroma[sung]),
        "voicing_recall": share(voiced[sung]),
        "voicing_false_alarm": share(voiced[~sung]),
    }


def multipitch(true: np.ndarray, found: np.ndarray) -> dict[str, float]:
    """Return the measures of pitches in any order. Pairing from below finds the most pairs."""
    free, frames, hits = np.sort(found, axis=0), np.arange(true.shape[1]), 0
    for pitch in np.sort(true, axis=0):
        near = (np.abs(free - pitch) <= TOLERANCE) & (pitch > 0)
        paired = near.any(axis=0)
        free[near.argmax(axis=0)[paired], frames[paired]] = 0
        hits += int(paired.sum())
    return _retrieval(hits, np.count_nonzero(true), np.count_nonzero(found))


def notes(true: Notes, found: Notes) -> dict[str, float]:
    """Return the measures of notes that are paired by onset and pitch, and then by offset too."""
    from scipy.sparse import csgraph, csr_array  # which takes longer than scoring a melody

    reach = true.start_seconds + ONSET_SECONDS * np.c_[[-2, 2]]
    spans = enumerate(np.searchsorted(found.start_seconds, reach).T)
    ours, theirs = (
        np.array([(i, j) for i, span in spans for j in range(*span)], int).reshape(-1, 2).T
    )
    starts, ends = true.start_seconds[ours], true.end_seconds[ours]
    # Rounded as in mir_eval, so that exactly 50 ms is near enough.
    near = np.abs(found.start_seconds[theirs] - starts).round(4) <= ONSET_SECONDS
    near &= np.abs(found.unrounded[theirs] - true.unrounded[ours]) <= TOLERANCE
    slack = np.maximum(OFFSET_SHARE * (ends - starts), ONSET_SECONDS)
    whole = near & (np.abs(found.end_seconds[theirs] - ends).round(4) <= slack)
    scores, counts = dict[str, float](), (len(true.unrounded), len(found.unrounded))
    for ending, fits in (("", near), ("_with_offsets", whole)):
        graph = csr_array((fits[fits], (ours[fits], theirs[fits])), counts)
        hits = np.count_nonzero(csgraph.maximum_bipartite_matching(graph) >= 0)
        scores |= {name + ending: value for name, value in _retrieval(hits, *counts).items()}
    return scores


def repeated(rows: np.ndarray) -> np.ndarray:
    """Return the notes that start as one of their pitch ends. A row is a start, end and pitch."""
    starts, ends, pitches = rows.T
    follows = np.abs(starts[:, None] - ends) < REPEAT_SECONDS
    return rows[
        (
            follows & (np.abs(pitches[:, None] - pitches) < TOLERANCE) & (starts[:, None] > starts)
        ).any(axis=1)
    ]


def _retrieval(hits: Count, wanted: Count, said: Count) -> dict[str, float]:
    return {
        "f_measure": 2 * hits / (wanted + said) if wanted + said else np.nan,
        "precision": hits / said if said else np.nan,
        "recall": hits / wanted if wanted else np.nan,
    }

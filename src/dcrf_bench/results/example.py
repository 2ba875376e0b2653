"""The example that a report plays, as illustrations.npz holds it."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from dcrf_bench.datasets.tracks import Recording

_KEY, _ANSWER = "sound/", "sound/answer/"


class SoundExample(NamedTuple):
    """A mixture with its answers, which are MIDI numbers (voices, frames) with NaN in a rest."""

    description: str  # a sentence for the report, on what is heard
    mixture: np.ndarray  # always rendered here, so that a report holds nobody's recording
    rate: int
    hop: int  # frame `i` is centred on sample `i * hop`
    truth: np.ndarray
    answers: Mapping[str, np.ndarray] = {}  # by variant

    @classmethod
    def of(cls, description: str, mixture: np.ndarray, wanted: list[Recording], hop: int) -> Self:
        """Make an example whose right answer is the notes of the `wanted` tracks."""
        rate = wanted[0].sample_rate
        seconds = np.arange(1 + len(mixture) // hop) * hop / rate
        midi = np.array([track.notes.exactly_at(seconds) for track in wanted])
        levelled = (mixture / mixture.std()).astype(np.float32)
        return cls(description, levelled, rate, hop, np.where(midi > 0, midi, np.nan))

    def arrays(self) -> dict[str, np.ndarray]:
        """Return it as the named arrays that `stored_in` reads."""
        values = self._asdict() | {"mixture": self.mixture.astype(np.float16)}
        arrays = {_KEY + name: np.asarray(values[name]) for name in self._fields[:-1]}
        return arrays | {_ANSWER + variant: midi for variant, midi in self.answers.items()}

    @classmethod
    def stored_in(cls, arrays: Mapping[str, np.ndarray]) -> Self | None:
        """Return the example in these arrays. Shared results, and the oldest ones, have none."""
        if f"{_KEY}mixture" not in arrays:
            return None
        description, mixture, rate, hop, truth = (arrays[_KEY + name] for name in cls._fields[:-1])
        answers = {k.removeprefix(_ANSWER): arrays[k] for k in arrays if k.startswith(_ANSWER)}
        return cls(str(description), mixture.astype(float), int(rate), int(hop), truth, answers)

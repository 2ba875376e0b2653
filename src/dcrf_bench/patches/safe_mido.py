"""Import mido from here to read a file, so that it takes those of any program.

mido refuses a whole file for one meta event that it cannot decode, such as a key of eight sharps,
and it loses the time before a meta event that it does not know.
"""

from typing import Any

import mido
from mido.midifiles import meta, midifiles

__all__ = ["mido"]

_TEMPO = 0x51


def _build_meta_message(kind: int, data: list[int], delta: int = 0) -> Any:
    """Return the message with its time, as an unknown one if it is odd and is no tempo."""
    try:
        message = meta.build_meta_message(kind, data)
    except (meta.KeySignatureError, LookupError, ValueError):
        if kind == _TEMPO:
            raise
        message = meta.UnknownMetaMessage(kind, data)
    message.time = delta
    return message


midifiles.build_meta_message = _build_meta_message

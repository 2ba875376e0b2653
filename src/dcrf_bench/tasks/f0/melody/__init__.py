"""The F0 of a lead, in hertz and with rests, over its accompaniment."""

"""One network that scores the pitches, under each temporal module."""

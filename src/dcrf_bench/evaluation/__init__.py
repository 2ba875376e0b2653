"""Testing a trained system: conditions, decoders and what is counted."""

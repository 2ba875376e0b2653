"""Other people's trackers, as rows of the same tables."""

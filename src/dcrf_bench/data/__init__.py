"""Tracks, datasets, features and mixing."""

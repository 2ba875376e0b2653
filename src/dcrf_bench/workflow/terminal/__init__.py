"""This package shows a running study in the terminal."""

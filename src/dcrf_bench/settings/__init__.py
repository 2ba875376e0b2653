"""Typed settings, and their expansion into jobs. Imports no torch, so planning is quick."""

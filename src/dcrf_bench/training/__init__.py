"""Fitting one run and scoring one run, from cached features."""

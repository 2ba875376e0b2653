"""From a study to its jobs. Imports no torch, because the Snakefile loads it."""

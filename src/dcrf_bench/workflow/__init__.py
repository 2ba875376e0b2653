"""This package turns a study into jobs, and runs them under Snakemake."""

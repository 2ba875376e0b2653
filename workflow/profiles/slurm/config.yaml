# snakemake --profile workflow/profiles/slurm
# Run it on a login node, in tmux or the like. Rules that write SQLite files stay on that node.

executor: slurm
jobs: 100 # in the queue at once
local-cores: 2
latency-wait: 60 # seconds for a shared disk to show a job's output
retries: 2 # a run that meets its time limit resumes from its last validation
# slurm-status-command: squeue # where the cluster keeps no accounts, so that sacct fails

# `runtime` is in minutes. A training with a GPU takes four cores, and every other job one.
default-resources:
  # slurm_account: mine
  # slurm_partition: short
  runtime: 30
  mem_mb: 4000

# Without GPUs, set both `gpu` to 0. A rule can also have its own `slurm_partition`.
set-resources:
  check: {runtime: 60, mem_mb: 8000}
  features: {runtime: 30, mem_mb: 8000}
  alter: {runtime: 30, mem_mb: 8000}
  train: {runtime: 240, mem_mb: 8000, gpu: 1}
  evaluate: {runtime: 60, mem_mb: 8000, gpu: 1}
  cost: {runtime: 30, mem_mb: 4000}
  toy: {runtime: 30, mem_mb: 2000}
  collect: {runtime: 30, mem_mb: 8000}
  illustrate: {runtime: 30, mem_mb: 4000}
  report: {runtime: 30, mem_mb: 4000}

# The demo study. docs/settings.md lists every setting; those left out here follow the paper.
# The files in workflow/studies/ override this one.

study: demo # outputs go to results/demo and reports/demo
dataset: {name: rendered} # or bach10, choralebricks; with root: PATH
device: auto # or cpu, cuda
seeds: 3

model: {temporal: dcrf_t, gamma: 1.0}

# Far shorter than the paper's 500 epochs of 10 s segments, and at a higher rate to make up for it.
training:
  epochs: 50
  segment_seconds: 4
  lr: 0.005
  transition_lr_factor: 20
  validate_every: 5

evaluation:
  sir_db: [0, 2, 5, 10, 20, 40]

# The experiments to run. A list, so that another file can leave some out.
enabled: [modules, gamma_sweep, gamma_decoding, gamma_tuning]

# `set` changes a setting for a whole experiment, and `grid` gives it several values.
# A run that two experiments share is trained once.
experiments:
  modules:
    title: The four temporal modules
    grid: {model.temporal: [none, bilstm, dcrf, dcrf_t]}

  gamma_sweep:
    title: Trained at each temperature
    set: {model.temporal: dcrf_t}
    grid: {model.gamma: [0.1, 0.3, 1, 3, 10]}
    seeds: 1

  gamma_decoding:
    title: Trained once, decoded at each temperature
    set: {model.temporal: dcrf_t}
    grid: {evaluation.gamma: [0.1, 0.3, 1, 3, 10]}
    seeds: 1

  gamma_tuning:
    title: Tuning the temperature
    set: {model.temporal: dcrf_t}
    tune:
      search: {model.gamma: {low: 0.1, high: 10}}
      trials: 6
      seeds: 1

  # An example of an ablation. Add it to `enabled` to run it.
  transition_start:
    title: Where the transitions start
    set: {model.temporal: dcrf_t}
    grid: {model.transition_start: [normal, zeros, band]}

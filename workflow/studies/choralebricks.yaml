# The paper's experiment on its own data: make choralebricks
# Downloads 1.2 GB to data/, unless CHORALEDB_PATH names a copy.

study: choralebricks
dataset: {name: choralebricks}
seeds: 5

training:
  epochs: 500
  segment_seconds: 10
  lr: 0.001
  transition_lr_factor: 100
  validate_every: 10

evaluation:
  sir_db: [0, 2, 5, 10, 15, 20, 30, 40]

experiments:
  gamma_sweep: {seeds: 5}
  gamma_decoding: {seeds: 5}
  gamma_tuning:
    tune: {trials: 16, seeds: 3}

# The paper's protocol on Bach10: make bach10 BACH10_PATH=/path/to/Bach10

study: bach10
dataset: {name: bach10}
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
  gamma_sweep: {seeds: 3}
  gamma_decoding: {seeds: 3}
  gamma_tuning:
    tune: {trials: 8, seeds: 2}

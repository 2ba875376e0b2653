# The paper's protocol on Bach10, and all that it left open: make bach10 BACH10_PATH=/path/to/Bach10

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

enabled:
  - modules
  - cross_validation
  - dnn_fold_search
  - dnn_cross_validation
  - streams_cross_validation
  - gamma_sweep
  - gamma_decoding
  - gamma_tuning
  - bilstm_search
  - band_search
  - pyin_search
  - gmm_search
  - dnn_search
  - fine_tuning_search
  - baselines
  - robustness
  - backgrounds
  - band_start
  - decoders
  - across_datasets
  - states
  - transition_rate
  - transition_source
  - training_songs
  - renormalising
  - training_length
  - test_pieces
  - momentary_loudness
  - told_side
  - streams_parts
  - streams_rivals
  - rivals_tuning
  - streams_stress

experiments:
  gamma_decoding: {seeds: 5}
  gamma_tuning: {seeds: 3, tune: {spread: false}}

  # 24 segments are an epoch of the usual split, so that every run takes the same 1,500 steps.
  cross_validation:
    set: {training.segments_per_epoch: 24}
  dnn_fold_search:
    set: {training.segments_per_epoch: 24}
  dnn_cross_validation:
    set: {training.segments_per_epoch: 24}
  streams_cross_validation:
    set: {training.segments_per_epoch: 24}

  across_datasets:
    title: Trained on one dataset, tested on the other
    question: Does it carry over to other data?
    set:
      training.segments_per_epoch: 24
      evaluation.sir_db: [5]
      evaluation.conditions:
        bach10: {title: Tested on Bach10, dataset: bach10}
        rendered: {title: Tested on rendered audio, dataset: rendered}
    grid: {dataset.name: [bach10, rendered], model.temporal: [none, dcrf_t, dcrf_streams]}
    seeds: 3

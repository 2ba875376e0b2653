# The fair comparison on the paper's task:
#   make fair_bach10 BACH10_PATH=/path/to/Bach10
# docs/overview.md has its design and its cost.

study: fair_bach10
dataset: {name: bach10}
split: {folds: 2, fold: 1} # five test chorales, the fewest that can name a winner
seeds: 3
toy: null

training:
  epochs: 500
  segments_per_epoch: 24
  segment_seconds: 10
  lr: 0.003
  transition_lr_factor: 30
  validate_every: 10

evaluation:
  sir_db: [2, 5, 10, 20]

enabled: [rate_search, high_rates, low_rates, cost_search, scale_search, dcrf_cross, fair]

experiments:
  rate_search:
    grid: {model.temporal: [bilstm, tcn, transformer, dcrf_t_band, dcrf_tuned]}
    tune: &rates
      search: {training.lr: {low: 0.001, high: 0.009}}
      trials: 3
      seeds: 1
      test: false

  # These two chose an end of that range, so theirs is moved until the best lies inside.
  high_rates:
    set: {model.temporal: none}
    tune: {<<: *rates, search: {training.lr: {low: 0.009, high: 0.081}}}

  low_rates:
    set: {model.temporal: dcrf}
    tune: {<<: *rates, search: {training.lr: {low: 0.00033, high: 0.003}}}

  # Each row with a chain gets six trials of decoding, which train nothing.
  cost_search:
    set: {model.temporal: none_viterbi}
    use_tuned: [high_rates]
    tune:
      <<: &decoding {trials: 6, seeds: 1, test: false}
      search:
        band.cost_per_bin: {low: 0.3, high: 10}
        band.leap_cost: {low: 3, high: 60}

  scale_search:
    grid: {model.temporal: [dcrf, dcrf_t_band]}
    use_tuned: [rate_search, low_rates]
    tune: &scale
      <<: *decoding
      search: {model.decoding_scale: {low: 0.25, high: 4}}

  dcrf_cross:
    set: {model.temporal: dcrf_tuned}
    grid:
      model.objective: [output, scores, both, likelihood]
      model.band_follows: [false, true]
      model.transition_scale: [1, 3]
    use_tuned: [rate_search]
    tune: *scale

  fair:
    title: The temporal modules, trained and tuned alike
    question: Which temporal module helps most?
    grid: {model.temporal: [none, none_viterbi, bilstm, tcn, transformer, dcrf, dcrf_t_band, dcrf_tuned]}
    use_tuned: [rate_search, high_rates, low_rates, cost_search, scale_search]
    use_best: [dcrf_cross]
    compare:
      pairs:
        [[dcrf, none], [dcrf_t_band, none], [dcrf_tuned, none], [dcrf_tuned, dcrf_t_band],
         [dcrf_t_band, none_viterbi], [dcrf_t_band, bilstm], [dcrf_t_band, tcn], [dcrf_t_band, transformer]]
    costs: true

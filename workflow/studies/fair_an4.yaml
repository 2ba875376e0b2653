# The fair comparison on speech:
#   make fair_an4 AN4_PATH=/path/to/an4
# docs/overview.md has its design and its cost.

task: speech
study: fair_an4
dataset: {name: an4}
split:
  validation: [fejs, flmm2, fsrb, mcel, mdmc, mfaa, mjhp, mmdg, mrcb, mskh, mwhw]
  test: [fcaw, fjlp, fvap, marh, mdms2, menk, miry, mjgm, mjwl, mmxg]
device: cpu
seeds: 3

triphone: {states: 404} # as the study an4 chose on these validation speakers
training: {epochs: 20, validate_every: 5, optimizer: muon, bfloat16: true}

enabled: [rate_search, high_rates, cost_search, scale_search, dcrf_cross, fair]

experiments:
  rate_search:
    set: &half {training.epochs: 10} # half, which also shows what twice the steps gain
    grid: {model.temporal: [none, bilstm, transformer, dcrf, dcrf_tuned]}
    tune: &rates
      search: {training.lr: {low: 0.001, high: 0.009}}
      trials: 3
      seeds: 1
      test: false

  # The TCN chose the high end of that range, so its own is moved.
  high_rates:
    set: {<<: *half, model.temporal: tcn}
    tune: {<<: *rates, search: {training.lr: {low: 0.003, high: 0.027}}}

  # Each row with a chain gets six trials of decoding, which train nothing, and so get every seed.
  cost_search:
    set: {model.temporal: none_viterbi}
    use_tuned: [rate_search]
    tune:
      <<: &decoding {trials: 6, seeds: 3, test: false}
      search:
        band.leap_cost: {low: 0.5, high: 24}

  scale_search:
    set: {model.temporal: dcrf}
    use_tuned: [rate_search]
    tune:
      <<: *decoding
      search: &scales {model.decoding_scale: {low: 0.15, high: 3}}

  dcrf_cross:
    set: {model.temporal: dcrf_tuned, training.epochs: 10}
    grid:
      model.objective: [output, scores, both, likelihood]
      model.band_follows: [false, true]
    use_tuned: [rate_search]
    tune:
      <<: *decoding
      seeds: 1
      search: *scales

  fair:
    title: The temporal modules, trained and tuned alike
    question: Which temporal module helps most?
    grid: {model.temporal: [none, none_viterbi, bilstm, tcn, transformer, dcrf, dcrf_tuned]}
    use_tuned: [rate_search, high_rates, cost_search, scale_search]
    use_best: [dcrf_cross]
    compare:
      pairs:
        [[dcrf, none], [dcrf_tuned, none], [dcrf_tuned, dcrf], [dcrf_tuned, none_viterbi],
         [dcrf_tuned, bilstm], [dcrf_tuned, tcn], [dcrf_tuned, transformer]]
    costs: true

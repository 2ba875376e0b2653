# The fair comparison on quartets:
#   make fair_ensemble SOUNDFONT_PATH=/path/to/FluidR3_GM.sf2 MIR1K_PATH=... BACH10_PATH=...
# docs/overview.md has its design and its cost.

task: ensemble
study: fair_ensemble
dataset: {name: quartets, singers: true}
split:
  validation: [bwv271, bwv279, bwv291]
  test: [bwv259, bwv263, bwv267]
seeds: 3
model: {phrase_units: 0} # the small network, so that many runs fit

training: {epochs: 24, validate_every: 6, optimizer: muon, lr: 0.005, bfloat16: true}

evaluation:
  conditions:
    bach10: {title: Bach10, dataset: bach10, songs: all}
    resting: {title: Bach10 with resting voices, dataset: bach10, songs: all, rest_seconds: 4}
    singers: {title: "Singers in a room (rendered)", takes: singer, reverb_seconds: 0.6}

enabled: [rate_search, cost_search, scale_search, dcrf_cross, fair]

experiments:
  rate_search:
    set: {training.epochs: 12} # half, which also shows what twice the steps gain
    grid: {model.temporal: [none, bilstm, tcn, transformer, dcrf, dcrf_tuned]}
    tune:
      search: {training.lr: {low: 0.0015, high: 0.016}}
      trials: 3
      seeds: 1
      test: false

  # Each row with a chain gets six trials of decoding, which train nothing.
  cost_search:
    set: {model.temporal: none_viterbi}
    use_tuned: [rate_search]
    tune:
      <<: &decoding {trials: 6, seeds: 1, test: false}
      search:
        band.cost_per_state: {low: 0.1, high: 3}
        band.leap_cost: {low: 3, high: 40}
        band.rest_cost: {low: 1, high: 20}
        band.sounding_bonus: {low: 0.2, high: 3}

  scale_search:
    set: {model.temporal: dcrf}
    use_tuned: [rate_search]
    tune: &scale
      <<: *decoding
      search: {model.decoding_scale: {low: 0.25, high: 4}}

  dcrf_cross:
    set: {model.temporal: dcrf_tuned, training.epochs: 12}
    grid:
      model.objective: [output, scores, both, likelihood]
      model.band_follows: [false, true]
    use_tuned: [rate_search]
    tune: *scale

  fair:
    title: The temporal modules, trained and tuned alike
    question: Which temporal module helps most?
    grid: {model.temporal: [none, none_viterbi, bilstm, tcn, transformer, dcrf, dcrf_tuned]}
    use_tuned: [rate_search, cost_search, scale_search]
    use_best: [dcrf_cross]
    compare:
      pairs:
        [[dcrf, none], [dcrf_tuned, none], [dcrf_tuned, dcrf],
         [dcrf, none_viterbi], [dcrf, bilstm], [dcrf, tcn], [dcrf, transformer]]
    costs: true

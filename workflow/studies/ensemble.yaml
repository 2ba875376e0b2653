# Each voice of a quartet, learned from rendered audio and tested on recordings:
#   make ensemble SOUNDFONT_PATH=/path/to/FluidR3_GM.sf2 MIR1K_PATH=... BACH10_PATH=...
# docs/ensemble.md explains the task, and docs/overview.md the design of the comparison.

task: ensemble
study: ensemble
dataset: {name: quartets, singers: true} # false needs no MIR-1K
split:
  validation: [bwv271, bwv279, bwv291]
  test: [bwv259, bwv263, bwv267]
seeds: 3
model: {phrase_units: 0} # the small network, so that many runs fit

training: {epochs: 24, validate_every: 6, optimizer: muon, lr: 0.005, bfloat16: true}

evaluation:
  conditions:
    bach10: {title: Bach10, dataset: bach10, songs: all}
    unseen: {title: Bach10 01–03, dataset: bach10}
    resting: {title: Bach10 with resting voices, dataset: bach10, songs: all, rest_seconds: 4}
    duets: {title: Bach10 duets, dataset: bach10, songs: all, voices: 2}
    singers: {title: "Singers in a room (rendered)", takes: singer, reverb_seconds: 0.6}

enabled: [rate_search, band_search, scale_search, dcrf_cross, threshold_search, modules]

experiments:
  rate_search:
    set: {training.epochs: 12} # half, which also shows what twice the steps gain
    grid: {model.temporal: [none, bilstm, tcn, transformer, dcrf, dcrf_tuned]}
    tune:
      search: {training.lr: {low: 0.0015, high: 0.016}}
      trials: 3
      seeds: 1
      test: false

  # Each row with a chain gets six trials of decoding, which train nothing, and so get every seed.
  band_search:
    set: {model.temporal: none_viterbi}
    use_tuned: [rate_search]
    tune:
      <<: &decoding {trials: 6, seeds: 3, test: false}
      search:
        band.cost_per_state: {low: 0.1, high: 6}
        band.leap_cost: {low: 3, high: 80}
        band.rest_cost: {low: 1, high: 40}
        band.sounding_bonus: {low: 0.1, high: 3}

  scale_search:
    set: {model.temporal: dcrf}
    use_tuned: [rate_search]
    tune:
      <<: *decoding
      search: {model.decoding_scale: {low: 0.15, high: 3}}

  dcrf_cross:
    set: {model.temporal: dcrf_tuned, training.epochs: 12}
    grid:
      model.objective: [output, scores, both, likelihood]
      model.band_follows: [false, true]
    use_tuned: [rate_search]
    tune:
      <<: *decoding
      seeds: 1
      search: {model.decoding_scale: {low: 0.25, high: 4}}

  threshold_search:
    set: {model.temporal: basic_pitch}
    tune:
      <<: *decoding
      search:
        thresholds.onset: {low: 0.3, high: 0.8}
        thresholds.frame: {low: 0.15, high: 0.5}

  modules:
    title: The temporal modules, trained and tuned alike, and Basic Pitch
    question: Which temporal module helps to follow four voices?
    grid:
      model.temporal: [none, none_viterbi, bilstm, tcn, transformer, dcrf, dcrf_tuned, basic_pitch]
    use_tuned: [rate_search, band_search, scale_search, threshold_search]
    use_best: [dcrf_cross]
    compare:
      pairs:
        [[dcrf, none], [dcrf_tuned, none], [dcrf_tuned, dcrf], [dcrf_tuned, none_viterbi],
         [dcrf_tuned, bilstm], [dcrf_tuned, tcn], [dcrf_tuned, transformer], [dcrf_tuned, basic_pitch]]
    costs: true

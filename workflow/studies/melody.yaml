# A singer's F0 over a band:
#   make melody MIR1K_PATH=/path/to/MIR-1K MIREX05_PATH=/path/to/MIREX05
# docs/melody.md explains the task, and docs/overview.md the design of the comparison.

task: melody
study: melody
dataset: {name: mir1k}
split:
  validation: [ariel, fdps]
  test: [khair, leon, stool, titon, yifen] # five, the fewest that can name a winner
seeds: 3
model: {phrase_units: 0, singers: false} # the small network, so that many runs fit

training: {epochs: 24, validate_every: 6, optimizer: muon, lr: 0.005, bfloat16: true}
outside: {lowest_hz: 75, highest_hz: 900, viterbi: true} # the range that pYIN has

evaluation:
  conditions:
    band-5: {title: −5 dB, sir_db: -5}
    band0: &band0 {title: 0 dB}
    band5: {title: 5 dB, sir_db: 5}
    band10: {title: 10 dB, sir_db: 10}
    band20: {title: 20 dB, sir_db: 20}
    alone: {title: Alone, over: nothing}
    noise: {title: Pink noise, over: noise}
    percussion: {title: Percussion, over: percussion}
    mirex05: &mirex05 {title: MIREX05, dataset: mirex05}

enabled: [rate_search, low_rates, band_search, scale_search, dcrf_cross, pyin_search, modules, full_crepe]

experiments:
  rate_search:
    set: &half {training.epochs: 12} # which also shows what twice the steps gain
    grid: {model.temporal: [none, bilstm, tcn, transformer]}
    tune: &rates
      search: {training.lr: {low: 0.0015, high: 0.016}}
      trials: 3
      seeds: 1
      test: false

  # The dCRF chose the low end of that range, so its own is moved.
  low_rates:
    set: *half
    grid: {model.temporal: [dcrf, dcrf_tuned]}
    tune: {<<: *rates, search: {training.lr: {low: 0.00045, high: 0.005}}}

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
    use_tuned: [low_rates]
    tune:
      <<: *decoding
      search: &scales {model.decoding_scale: {low: 0.15, high: 3}}

  dcrf_cross:
    set: {model.temporal: dcrf_tuned, training.epochs: 12}
    grid:
      model.objective: [output, scores, both, likelihood]
      model.band_follows: [false, true]
    use_tuned: [low_rates]
    tune:
      <<: *decoding
      seeds: 1
      search: *scales

  pyin_search:
    set: {model.temporal: pyin}
    tune:
      <<: *decoding
      search: {pyin.threshold: {low: 0.02, high: 0.6}} # it chooses 0.6, and scores less at 0.95

  modules:
    title: The temporal modules, trained and tuned alike, and outside trackers
    question: Which temporal module helps to follow a singer?
    grid:
      model.temporal: [none, none_viterbi, bilstm, tcn, transformer, dcrf, dcrf_tuned, swiftf0, crepe, pyin]
    use_tuned: [rate_search, low_rates, band_search, scale_search, pyin_search]
    use_best: [dcrf_cross]
    compare:
      pairs:
        [[dcrf, none], [dcrf_tuned, none], [dcrf_tuned, dcrf], [dcrf_tuned, none_viterbi],
         [dcrf_tuned, bilstm], [dcrf_tuned, tcn], [dcrf_tuned, transformer], [dcrf_tuned, swiftf0]]
    costs: true

  full_crepe: # it is slow, so it gets two conditions
    title: The largest CREPE
    set: {evaluation.conditions: {band0: *band0, mirex05: *mirex05}}
    grid: {model.temporal: [dcrf, crepe_full]}
    use_tuned: [low_rates, scale_search]

# The fair comparison on melody:
#   make fair_melody MIR1K_PATH=/path/to/MIR-1K MIREX05_PATH=/path/to/MIREX05
# docs/overview.md has its design and its cost. It has not been run.

task: melody
study: fair_melody
dataset: {name: mir1k}
split:
  validation: [ariel, fdps]
  test: [khair, leon, stool, titon, yifen] # five, the fewest that can name a winner
seeds: 3
model: {phrase_units: 0, singers: false} # the small network, so that many runs fit

training: {epochs: 32, validate_every: 8, optimizer: muon, lr: 0.005, bfloat16: true}
outside: {lowest_hz: 75, highest_hz: 900, viterbi: true} # the range that pYIN has

evaluation:
  conditions:
    band-5: {title: −5 dB, sir_db: -5}
    band0: {title: 0 dB}
    band5: {title: 5 dB, sir_db: 5}
    band20: {title: 20 dB, sir_db: 20}
    alone: {title: Alone, over: nothing}
    noise: {title: Pink noise, over: noise}
    mirex05: {title: MIREX05, dataset: mirex05}

enabled: [rate_search, cost_search, scale_search, dcrf_cross, fair, pyin_search, trackers, full_crepe]

experiments:
  rate_search:
    set: {training.epochs: 16} # half, which also shows what twice the steps gain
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
    set: {model.temporal: dcrf_tuned, training.epochs: 16}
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

  pyin_search:
    set: {model.temporal: pyin}
    tune:
      <<: *decoding
      search: {pyin.threshold: {low: 0.02, high: 0.6}}

  trackers:
    title: Outside trackers, told the range of pitches
    grid: {model.temporal: [dcrf, swiftf0, crepe, pyin]}
    use_tuned: [rate_search, scale_search, pyin_search]
    costs: true

  full_crepe: # it is slow, so it gets one condition
    title: The largest CREPE
    set: {evaluation.conditions: {band0: {title: 0 dB}}}
    grid: {model.temporal: [dcrf, crepe_full]}
    use_tuned: [rate_search, scale_search]

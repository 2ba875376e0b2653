# A singer's F0 over a band: make melody MIR1K_PATH=/path/to/MIR-1K
# docs/melody.md explains the task and its settings.

task: melody
study: melody
dataset: {name: mir1k}
split:
  validation: [ariel, fdps]
  test: [stool, titon, yifen]
seeds: 3
model: {phrase_units: 0, singers: false} # the small network, so that many runs fit

enabled: [rate_search, band_search, pyin_search, modules, longer]

experiments:
  rate_search:
    grid: {model.temporal: [dcrf, none, bilstm]}
    tune:
      search: {training.lr: {low: 0.002, high: 0.012}}
      trials: 3
      seeds: 1
      spread: false # as in the committed results
      test: false

  # These two train nothing, so they can afford more trials.
  band_search:
    set: {model.temporal: none_viterbi}
    use_tuned: [rate_search]
    tune:
      search:
        band.cost_per_state: {low: 0.1, high: 3}
        band.leap_cost: {low: 3, high: 40}
        band.rest_cost: {low: 1, high: 20}
        band.sounding_bonus: {low: 0.2, high: 3}
      trials: 10
      seeds: 1
      spread: false
      test: false

  pyin_search:
    set: {model.temporal: pyin}
    tune:
      search: {pyin.threshold: {low: 0.05, high: 0.6}}
      trials: 3
      seeds: 1
      spread: false
      test: false

  modules:
    title: The temporal modules, and outside trackers
    question: Does the dCRF help to follow a singer?
    grid: {model.temporal: [dcrf, none, none_viterbi, bilstm, swiftf0, crepe, pyin]}
    use_tuned: [rate_search, band_search, pyin_search]
    costs: true

  longer:
    title: The dCRF, trained for longer
    question: What does longer training gain?
    set: {training.epochs: 80, training.validate_every: 20}

# Each voice of a quartet, learned from rendered audio and tested on recordings:
#   make ensemble SOUNDFONT_PATH=/path/to/FluidR3_GM.sf2 MIR1K_PATH=... BACH10_PATH=...
# docs/ensemble.md explains the task and its settings.

task: ensemble
study: ensemble
dataset: {name: quartets, singers: true} # false needs no MIR-1K
split:
  validation: [bwv271, bwv279, bwv291]
  test: [bwv259, bwv263, bwv267]
seeds: 3
model: {phrase_units: 0} # the small network, so that many runs fit

evaluation:
  conditions:
    bach10: {title: Bach10, dataset: bach10, songs: all}
    unseen: &unseen {title: Bach10 01–03, dataset: bach10}
    design: {title: Bach10 04–10, dataset: bach10, songs: others}
    resting: {title: Bach10 with resting voices, dataset: bach10, songs: all, rest_seconds: 4}
    trios: {title: Bach10 trios, dataset: bach10, songs: all, voices: 3}
    duets: {title: Bach10 duets, dataset: bach10, songs: all, voices: 2}
    singers: {title: "Singers in a room (rendered)", takes: singer, reverb_seconds: 0.6}

enabled: [rate_search, band_search, threshold_search, modules, longer, on_bach10]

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

  threshold_search:
    title: Basic Pitch, with its own thresholds and with tuned ones
    set: {model.temporal: basic_pitch}
    tune:
      search:
        thresholds.onset: {low: 0.3, high: 0.8}
        thresholds.frame: {low: 0.15, high: 0.5}
      trials: 6
      seeds: 1
      spread: false

  modules:
    title: The temporal modules, and Basic Pitch
    question: Does the dCRF help to follow four voices?
    grid: {model.temporal: [dcrf, none, none_viterbi, bilstm, basic_pitch]}
    use_tuned: [rate_search, band_search, threshold_search]
    costs: true

  longer:
    title: The dCRF, trained for longer
    question: What does longer training gain?
    set: {training.epochs: 50, training.validate_every: 10}

  on_bach10:
    title: Trained on Bach10 itself
    question: How good is it when trained on the test set's own instruments?
    set: {evaluation.conditions: {unseen: *unseen}}
    cases:
      dCRF trained on Bach10 05–10: {dataset.name: bach10, split.validation: null, split.test: null}

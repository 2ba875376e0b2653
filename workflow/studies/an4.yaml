# The classic speech recogniser on AN4: make an4 AN4_PATH=/path/to/an4
# docs/speech.md explains the recipe and its settings.

task: speech
study: an4
dataset: {name: an4}
split:
  # Every seventh of AN4's training speakers, and its own test set.
  validation: [fejs, flmm2, fsrb, mcel, mdmc, mfaa, mjhp, mmdg, mrcb, mskh, mwhw]
  test: [fcaw, fjlp, fvap, marh, mdms2, menk, miry, mjgm, mjwl, mmxg]
device: cpu  # graphs are searched there in any case
seeds: 3

enabled: [tying_search, sequence_search, systems, phone_layer]

experiments:
  tying_search:
    set: {model.temporal: triphone}
    tune:
      search:
        triphone.states: {low: 150, high: 600}
        triphone.components: {low: 3, high: 12}
      trials: 4
      seeds: 1
      spread: false # as in the committed results
      test: false

  sequence_search:
    grid: {model.temporal: [dnn_mmi, dnn_smbr]}
    use_tuned: [tying_search]
    tune:
      search:
        sequence.lr: {low: 0.00003, high: 0.0006}
        sequence.lm_weight: {low: 2, high: 12}
      trials: 3
      seeds: 1
      spread: false
      test: false

  systems:
    title: The recipe, step by step
    question: How far does the classic recipe get?
    grid: {model.temporal: [monophone, triphone, dnn, dnn_mmi, dnn_smbr]}
    use_tuned: [tying_search, sequence_search]
    costs: true

  phone_layer:
    title: A layer of phones in the middle of the network
    question: Does a dCRF over phones lower the error?
    grid: {model.temporal: [dnn, dnn_softmax, dnn_dcrf]}
    use_tuned: [tying_search]
    costs: true

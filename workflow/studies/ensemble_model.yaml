# The ensemble model that ships. Its card, src/dcrf_bench/prediction/shipped/ensemble.md, has the command.

task: ensemble
study: ensemble_model
dataset: {name: quartets, singers: true}
split:
  validation: [bwv271, bwv279, bwv291]
  test: [bwv259, bwv263, bwv267]
seeds: 1

model: {temporal: none_viterbi}
band: {cost_per_state: 0.7, leap_cost: 12, rest_cost: 7, sounding_bonus: 1.3} # chosen on Bach10 04–10
training:
  epochs: 170
  validate_every: 17
  segment_seconds: 3
  optimizer: muon
  lr: 0.003
  bfloat16: true

evaluation:
  conditions:
    bach10: {title: Bach10, dataset: bach10, songs: all}
    unseen: {title: Bach10 01–03, dataset: bach10}
    resting: {title: Bach10 with resting voices, dataset: bach10, songs: all, rest_seconds: 4}
    duets: {title: Bach10 duets, dataset: bach10, songs: all, voices: 2}
    singers: {title: "Singers in a room (rendered)", takes: singer, reverb_seconds: 0.6}
    choir: {title: "Choir in a room (rendered)", takes: choir, reverb_seconds: 0.6}

enabled: [shipped]

experiments:
  shipped:
    title: The model that ships, and Basic Pitch
    question: How good is the model that comes with the package?
    grid: {model.temporal: [none_viterbi, basic_pitch]}

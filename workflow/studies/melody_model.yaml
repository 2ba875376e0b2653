# The melody model that ships. Its card, src/dcrf_bench/prediction/shipped/melody.md, has the command.

task: melody
study: melody_model
dataset: {name: songs}
split:
  validation: [ariel, fdps]
  test: [stool, titon, yifen]
seeds: 1

model: {temporal: dcrf, objective: both}
training:
  epochs: 160
  validate_every: 16
  segment_seconds: 3
  sir_db: [-8, 8]
  optimizer: muon
  lr: 0.004
  bfloat16: true

evaluation:
  conditions:
    band0: {title: 0 dB}
    voice0: {title: "0 dB, --lead voice", lead: voice}
    alone: {title: Alone, over: nothing}
    mirex05: {title: MIREX05, dataset: mirex05}
    voice_mirex05: {title: "MIREX05, --lead voice", dataset: mirex05, lead: voice}
    solos: {title: Bach10 solos, dataset: bach10, songs: all, over: nothing}

# `make melody_model` runs `first`, exports its model, and then runs both.
enabled: [shipped, first]

experiments:
  first:
    title: The first stage of its training
    set: {augmentation.drones: 0, augmentation.guitars: 0, augmentation.quiet_parts: 0.12}

  shipped:
    title: The model that ships, and outside trackers
    question: How good is the model that comes with the package?
    set:
      training.start_from: results/melody_model/first.safetensors
      training.epochs: 28
      training.validate_every: 28
      training.lr: 0.001
    grid: {model.temporal: [dcrf, swiftf0, basic_pitch]}

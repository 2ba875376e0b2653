# The demo study. docs/settings.md lists every setting; those left out here follow the paper.
# The files in workflow/studies/ override this one.

study: demo # outputs go to results/demo and reports/demo
dataset: {name: rendered} # or bach10, choralebricks; with root: PATH
device: auto # or cpu, cuda
seeds: 3

model: {temporal: dcrf_t, gamma: 1.0}

# Far shorter than the paper's 500 epochs of 10 s segments, and at a higher rate to make up for it.
training:
  epochs: 50
  segment_seconds: 4
  lr: 0.005
  transition_lr_factor: 20
  validate_every: 5

evaluation:
  sir_db: [0, 2, 5, 10, 20, 40]

# The experiments to run, of those below. A list, so that another file can choose others.
enabled: [modules, gamma_sweep, gamma_decoding, gamma_tuning, decoders]

# `set` changes a setting for a whole experiment, and `grid` gives it several values.
# A run that two experiments share is trained once.
experiments:
  # The paper's experiment, and its temperature.

  modules:
    title: The temporal modules
    question: How do the modules compare?
    grid: {model.temporal: &modules [none, bilstm, dcrf, dcrf_t, dcrf_t_band, dcrf_streams]}

  gamma_sweep:
    title: Trained at each temperature
    set: {model.temporal: dcrf_t}
    grid: {model.gamma: [0.1, 0.3, 1, 3, 10]}
    seeds: 1

  gamma_decoding:
    title: Trained once, decoded at each temperature
    set: {model.temporal: dcrf_t}
    grid: {evaluation.gamma: [0.1, 0.3, 1, 3, 10]}
    seeds: 1

  gamma_tuning:
    title: Tuning the temperature
    question: Is another temperature better than 1?
    set: {model.temporal: dcrf_t}
    tune:
      search: {model.gamma: {low: 0.1, high: 10}}
      trials: 6
      seeds: 1

  # Only a cross-validation by chorale can name a winner.

  dnn_fold_search: # a choice made on another split may have seen a fold's test chorales
    set: {model.temporal: dnn_hmm}
    grid: {split.fold: &folds [1, 2, 3, 4, 5]}
    tune: &dnn_tuning
      <<: &budget {trials: 6, seeds: 1, test: false, spread: false} # as in the committed results
      search:
        training.lr: {low: 3e-4, high: 1e-2}
        dnn_hmm.acoustic_scale: {low: 0.1, high: 2}

  cross_validation:
    title: Cross-validation
    question: Does the dCRF help, whatever the chorale?
    set: {evaluation.sir_db: [2, 5, 10, 20]}
    grid: {model.temporal: *modules, split.fold: *folds}
    seeds: 2
    compare:
      pairs:
        [[dcrf_t, none], [dcrf, none], [bilstm, none], [dcrf_t, bilstm], [dcrf_t, dcrf],
         [dcrf_t_band, bilstm], [dcrf_t_band, dcrf_t]]
      sir_db: [5]

  dnn_cross_validation:
    title: The DNN-HMM in cross-validation
    question: Does the strongest classic system do better, whatever the chorale?
    set: {evaluation.sir_db: [2, 5, 10, 20]}
    grid: {model.temporal: [bilstm, dcrf_t_band, dnn_hmm], split.fold: *folds}
    use_tuned: [dnn_fold_search]
    seeds: 2
    compare:
      pairs: [[dnn_hmm, dcrf_t_band], [dnn_hmm, bilstm]]
      sir_db: [5]

  # The classic systems. Each is tuned on validation, with the budget that γ has.

  bilstm_search:
    set: {model.temporal: bilstm}
    tune:
      <<: *budget
      search: {training.lr: {low: 3e-4, high: 3e-2}}

  band_search:
    set: {model.temporal: none_viterbi}
    tune:
      <<: *budget
      search: {band.cost_per_bin: {low: 0.3, high: 10}, band.leap_cost: {low: 3, high: 60}}

  pyin_search:
    set: {model.temporal: pyin}
    tune:
      <<: *budget
      search:
        pyin.window_seconds: {low: 0.04, high: 0.2}
        pyin.threshold: {low: 0.05, high: 0.6}
        pyin.resolution: {low: 0.1, high: 0.5}

  gmm_search:
    set: {model.temporal: gmm_hmm}
    tune:
      <<: *budget
      search:
        gmm_hmm.components: {low: 1, high: 16}
        gmm_hmm.variance_floor: {low: 0.03, high: 10}
        gmm_hmm.acoustic_scale: {low: 0.01, high: 1}

  dnn_search:
    set: {model.temporal: dnn_hmm}
    tune: *dnn_tuning

  fine_tuning_search:
    grid: {model.temporal: [dnn_hmm_mmi, dnn_hmm_smbr]}
    use_tuned: [dnn_search]
    tune:
      <<: *budget
      search:
        fine_tuning.lr: {low: 3e-5, high: 3e-3}
        fine_tuning.acoustic_scale: {low: 0.1, high: 2}

  baselines:
    title: Against the classic systems
    question: Would a classic system have done as well?
    set: {evaluation.sir_db: [2, 5, 10, 20]}
    grid:
      model.temporal:
        [pyin, gmm_hmm, dnn_hmm, dnn_hmm_mmi, dnn_hmm_smbr,
         none, none_viterbi, bilstm, dcrf, dcrf_t, dcrf_t_band, dcrf_streams]
    use_tuned: [bilstm_search, band_search, pyin_search, gmm_search, dnn_search, fine_tuning_search]
    costs: true

  # Other tests of the trained runs. They train nothing.

  decoders:
    title: Three decoders
    question: Does the decoder matter?
    set:
      evaluation.sir_db: [5]
      evaluation.conditions:
        frame: {title: Per-frame maximum, decoder: frame}
        marginals: {title: Marginals, decoder: marginals}
        viterbi: {title: Viterbi, decoder: viterbi}
    grid: {model.temporal: [dcrf, dcrf_t]}

  robustness:
    title: Harder recordings, with no retraining
    question: Where does it fail?
    set: &harder
      evaluation.sir_db: [5, 10]
      evaluation.conditions:
        clean: {title: One interferer}
        two: {title: Two interferers, interferers: 2}
        three: {title: Three interferers, interferers: 3}
        noise: {title: Pink noise 5 dB below, background: noise, background_db: 5}
        drums: {title: Percussion 5 dB below, background: percussion, background_db: 5}
        room: {title: Reverberation of 1 s, reverb_seconds: 1}
        sharp: {title: 30 cents sharp, shift_semitones: 0.3}
        up: {title: 5 semitones up, shift_semitones: 5}
        down: {title: 5 semitones down, shift_semitones: -5}
    grid: {model.temporal: *modules}

  test_pieces:
    title: Whole tracks or pieces at test
    set:
      evaluation.sir_db: [5]
      evaluation.conditions:
        whole: {title: Whole tracks}
        pieces: {title: 10 s pieces, piece_seconds: 10}
    grid: {model.temporal: [bilstm, dcrf_t, dcrf_streams]}

  # Ablations.

  band_start:
    title: Where the transitions start
    question: Does the random start of the transitions matter?
    cases:
      dCRF: {model.temporal: dcrf}
      dCRF, band start: {model.temporal: dcrf, model.transition_start: band}
      dCRF-T: {model.temporal: dcrf_t}
      dCRF-T, band start: {model.temporal: dcrf_t_band}

  backgrounds:
    title: Training with noise and percussion
    question: Does training with noise and percussion make up for them?
    set: *harder
    cases:
      dCRF-T: {model.temporal: dcrf_t}
      dCRF-T, trained with both: {model.temporal: dcrf_t, augmentation.noise: 0.3, augmentation.percussion: 0.3}

  states:
    title: 207 bins or 12 pitch classes
    question: Must the CRF see the bins?
    grid: {model.temporal: [dcrf, dcrf_t], model.states: [bins, classes]}
    seeds: 3

  transition_rate:
    title: How fast the transitions learn
    set: {model.temporal: dcrf_t}
    grid: {training.transition_lr_factor: [1, 10, 100]}
    seeds: 3

  transition_source:
    title: Transitions learned, hand-set or counted
    question: Must the transitions be learned?
    set: {model.temporal: dcrf_t}
    grid: {model.transitions: [learned, band, counted]}
    seeds: 3

  training_songs:
    title: Full and Toeplitz as the data grow
    question: Is the full matrix short of data?
    grid: {model.temporal: [dcrf, dcrf_t], split.train_songs: [1, 3, 6]}
    seeds: 3

  renormalising:
    title: Renormalising after pooling
    set: {model.temporal: dcrf_t}
    grid: {model.renormalise: [true, false]}
    seeds: 3

  training_length:
    title: The length of training
    set: {model.temporal: dcrf_t}
    grid: {training.epochs: [100, 250, 500]}
    seeds: 3

  # Why the paper's modules fail when the voices are close, and why two streams do not.

  momentary_loudness:
    title: When the interferer is briefly the louder
    question: Do the models follow whichever voice is louder just now?
    set:
      evaluation.sir_db: [2]
      evaluation.conditions:
        ahead: {title: Target louder just now, frames: target_louder}
        behind: {title: Interferer louder just now, frames: interferer_louder}
    grid: {model.temporal: [bilstm, dcrf_t, dcrf_streams]}

  told_side:
    title: An oracle that is told whether the target is the upper voice
    headline_db: 2
    grid: {model.temporal: [dcrf_t, dcrf_t_told]}

  streams_cross_validation:
    title: Two streams in cross-validation
    question: Do two streams beat the paper's best modules, whatever the chorale?
    set: {evaluation.sir_db: [2, 5, 10, 20]}
    grid: {model.temporal: [bilstm, dcrf_t, dcrf_streams], split.fold: [1, 2, 3, 4, 5]}
    seeds: 2
    compare:
      pairs: [[dcrf_streams, dcrf_t], [dcrf_streams, bilstm]]
      sir_db: [2, 5]

  streams_parts:
    title: The parts of the two-stream model
    question: Is it the CRF or the gate?
    headline_db: 2
    set: {model.temporal: dcrf_streams, evaluation.sir_db: [2, 5, 10, 20]}
    cases:
      Whole model: {}
      No CRF: {streams.tracker: none}
      One stream: {streams.count: 1}
      Gate over 0.2 s: {evaluation.gate_seconds: 0.2}
      Gate over 4 s: {evaluation.gate_seconds: 4}
      Random start: {streams.start: random}
      "Extra labels: the side": {streams.supervision: side}
      "Extra labels: both voices": {streams.supervision: both_voices}
    seeds: 3

  streams_rivals:
    title: Stronger BiLSTMs
    headline_db: 2
    set: {model.temporal: bilstm, evaluation.sir_db: [2, 5, 10, 20]}
    cases:
      BiLSTM: {}
      128 units, and the recording's spectrum:
        &larger {model.lstm_context: true, model.lstm_units: 128}
      BiLSTM streams, same gate: &recurrent {model.temporal: dcrf_streams, streams.tracker: bilstm}
      dCRF streams: {model.temporal: dcrf_streams}
    use_tuned: [bilstm_search]

  rivals_tuning:
    title: The stronger BiLSTMs, each with a rate of its own
    headline_db: 2
    set: {model.temporal: bilstm, evaluation.sir_db: [2, 5, 10, 20]}
    cases: {128 units: *larger, BiLSTM streams: *recurrent}
    tune:
      <<: *budget
      test: true
      search: {training.lr: {low: 3e-4, high: 3e-2}}
    seeds: 3

  streams_stress:
    title: Two streams under stress
    question: Where do two streams fail?
    headline_db: 2
    set:
      model.temporal: dcrf_streams
      evaluation.sir_db: [2, 5]
      evaluation.conditions:
        clean: {title: Two voices}
        crossed: {title: Frames where they cross, frames: crossed}
        unison: {title: Frames in unison, frames: unison}
        octave: {title: Frames in octaves, frames: octave}
        register: {title: Both in one register, one_register: true}
        solo: {title: Solo, interferers: 0}
        two: {title: Three voices, interferers: 2}
        three: {title: Four voices, interferers: 3}
        clip10: {title: Clips of 10 s, piece_seconds: 10}
        clip5: {title: Clips of 5 s, piece_seconds: 5}
        clip2: {title: Clips of 2 s, piece_seconds: 2}
        passing: {title: The lead passes halfway, lead_passes: true}
    cases:
      BiLSTM: {model.temporal: bilstm}
      dCRF-T: {model.temporal: dcrf_t}
      dCRF streams: {}
      Streams, gate over 4 s: {evaluation.gate_seconds: 4}

# A CRF on a small hidden Markov model, decoded in three ways. `toy: null` leaves it out.
toy:
  chains:
    basic: {title: "2 states, length 10"}
    four_states: {title: 4 states, states: 4}
    strong: {title: Transitions × 3, transition_scale: 3}
    long: {title: Length 30, length: 30}

rule train:
    input:
        inputs_of("train"),
    output:
        RESULTS / "runs/{id}/run.json",
        RESULTS / "runs/{id}/weights.pt",
    params:
        job=description_of("train"),
    message:
        "Training {wildcards.id}"
    shell:
        RUN_JOB


rule evaluate:
    input:
        inputs_of("evaluate"),
    output:
        RESULTS / "evaluations/{id}.json",
        RESULTS / "evaluations/{id}.npz",
    params:
        job=description_of("evaluate"),
    message:
        "Evaluating {wildcards.id}"
    shell:
        RUN_JOB


rule cost:
    input:
        inputs_of("cost"),
    output:
        RESULTS / "costs/{id}.json",
    params:
        job=description_of("cost"),
    message:
        "Measuring the cost of {wildcards.id}"
    shell:
        RUN_JOB


rule toy:
    output:
        RESULTS / "toy/{id}.json",
    params:
        job=description_of("toy"),
    message:
        "Studying the toy chain"
    shell:
        RUN_JOB

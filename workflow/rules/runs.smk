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
    params:
        job=description_of("evaluate"),
    message:
        "Evaluating {wildcards.id}"
    shell:
        RUN_JOB

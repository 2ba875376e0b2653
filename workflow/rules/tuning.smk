# One round of a search. Its trials are ordinary training jobs, and the next round waits for them.
checkpoint propose:
    input:
        inputs_of("propose"),
    output:
        outputs_of("propose"),
    params:
        job=description_of("propose"),
    # The rounds follow one another, so they go first and other runs fill the idle cores.
    priority: 2
    localrule: True  # only one machine may write an SQLite file
    log:
        log_of("propose"),
    message:
        "Tuning round {wildcards.id}"
    shell:
        RUN_JOB

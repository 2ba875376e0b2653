def uses_gpu(name):
    return lambda wildcards: plan.job(name, wildcards.id).device != "cpu"


@cache
def cores_on_a_gpu():
    if ASKS_FOR_GPUS:
        return machine.MOST_CORES_ON_A_GPU
    return machine.cores_on_a_gpu(workflow.resource_settings.cores or 1, plan.study.jobs_per_gpu)


def description_with_workers(wildcards, input, threads):
    job = plan.job("train", wildcards.id)
    return job.model_copy(update={"workers": threads - 1}).model_dump_json()


rule train:
    input:
        inputs_of("train"),
    output:
        outputs_of("train"),
    params:
        job=description_with_workers,
    threads: lambda wildcards: cores_on_a_gpu() if uses_gpu("train")(wildcards) else 1
    log:
        log_of("train"),
    message:
        "Training {wildcards.id}"
    shell:
        RUN_JOB


rule evaluate:
    input:
        inputs_of("evaluate"),
    output:
        outputs_of("evaluate"),
    params:
        job=description_of("evaluate"),
    priority: 1  # so that scores show early, and the time left can go by a test that was timed
    log:
        log_of("evaluate"),
    message:
        "Evaluating {wildcards.id}"
    shell:
        RUN_JOB


for name in ("train", "evaluate"):
    snakemake_hooks.ask_for_gpus_only_if(workflow, name, uses_gpu(name))


rule cost:
    input:
        inputs_of("cost"),
    output:
        outputs_of("cost"),
    params:
        job=description_of("cost"),
    log:
        log_of("cost"),
    message:
        "Measuring the cost of {wildcards.id}"
    shell:
        RUN_JOB


rule toy:
    output:
        outputs_of("toy"),
    params:
        job=description_of("toy"),
    log:
        log_of("toy"),
    message:
        "Studying the toy chain"
    shell:
        RUN_JOB

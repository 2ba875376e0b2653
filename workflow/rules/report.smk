def plan_everything(wildcards):
    """Goes first, since a later experiment may need the weights of an earlier one's restored run."""
    for name in plan.study.enabled:
        plan.results(name)
    return []


# A function for each experiment, so that one which waits for tuning holds up no other.
EXPERIMENTS = [plan_everything]
EXPERIMENTS += [lambda wildcards, name=name: work.outputs(name) for name in plan.study.enabled]
# Under a wildcard, a stale rule that is forced runs only if a target needs it.
SUMMARY = Path("results/{study}")
TABLES = table_files(plan.planner.task.items).values()


def example_inputs(wildcards):
    if not (shown := plan.shown()):
        return []
    first = shown[0]
    # Always asked for, since the pictures are made again after every change to the study.
    return [*first.run.train, first.evaluation.first_song, *(row.run.weights for row in shown)]


def toy_inputs(wildcards):
    plan.planner.check()
    return [plan.toy.output] if plan.toy else []


# Trains and tests, and leaves the tables and the report as they are.
rule runs:
    input:
        *EXPERIMENTS,


rule collect:
    input:
        *EXPERIMENTS,
        toy_inputs,
    output:
        outputs_of("collect", SUMMARY),
        [SUMMARY / name for name in TABLES],
    params:
        job=lambda wildcards, input: plan.summary("collect").model_dump_json(),
    log:
        log_of("collect", "{study}"),
    message:
        "Collecting the results in {output[0]}"
    shell:
        RUN_JOB


rule illustrate:
    input:
        *EXPERIMENTS,
        example_inputs,
    output:
        outputs_of("illustrate", SUMMARY),
    params:
        job=lambda wildcards, input: plan.summary("illustrate").model_dump_json(),
    log:
        log_of("illustrate", "{study}"),
    message:
        "Working out the examples"
    shell:
        RUN_JOB


rule report:
    input:
        rules.collect.output,
        rules.illustrate.output,
    output:
        update("reports/{study}/index.html"),  # Snakemake would delete a page that is the user's
    log:
        log_of("report", "{study}"),
    message:
        "Writing {output}"
    shell:
        COMMAND + " report --backup {RESULTS:q} {REPORT:q}" + TO_LOG


rule track:
    input:
        rules.collect.output,
        rules.illustrate.output,
    output:
        outputs_of("track", SUMMARY),
    params:
        job=lambda wildcards: TrackJob(folder=RESULTS).model_dump_json(),
    localrule: True  # only one machine may write an SQLite file
    log:
        log_of("track", "{study}"),
    message:
        "Bringing MLflow up to date"
    shell:
        RUN_JOB


rule divergence:
    input:
        rules.report.output,
        rules.track.output,
    output:
        touch(outputs_of("divergence", SUMMARY)),
    params:
        job=lambda wildcards: DivergenceJob(folder=RESULTS).model_dump_json(),
    localrule: True
    log:
        log_of("divergence", "{study}"),
    message:
        "Looking for runs that diverged"
    shell:
        RUN_JOB

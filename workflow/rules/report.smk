def plan_everything(wildcards):
    """Goes first, since a later experiment may need the weights of an earlier one's restored run."""
    for name in plan.study.enabled:
        plan.results(name)
    return []


# A function for each variant, so that one which waits for tuning holds up no other.
EXPERIMENTS = [plan_everything]
PLACES = plan.places(*plan.study.enabled)
EXPERIMENTS += [lambda wildcards, place=place: work.files_to_make(place) for place in PLACES]
# Under a wildcard, a stale rule that is forced runs only if a target needs it.
SUMMARY = Path("results/{study}")
TABLES = table_files(plan.planner.task.items).values()


def example_inputs(wildcards):
    if not (shown := plan.shown()):
        return []
    first = shown[0]
    features = map(plan.maker, [*first.run.train, first.evaluation.first_song])
    return backlog.files_to_make([*features, *(row.run for row in shown)])


def toy_inputs(wildcards):
    plan.planner.check()
    return backlog.files_to_make([plan.toy] if plan.toy else [])


def summaries_before(name):
    files = {each: getattr(rules, each).output[0] for each in current.SUMMARIES[name]}
    return lambda wildcards: [files[each].format(**wildcards) for each in files if each in stale]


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
        summaries_before("report"),
    output:
        update("reports/{study}/index.html"),  # Snakemake would delete a page that is the user's
    params:
        job=lambda wildcards: ReportJob(folder=RESULTS, report=REPORT).model_dump_json(),
    log:
        log_of("report", "{study}"),
    message:
        "Writing {output}"
    shell:
        RUN_JOB


# All studies share reports/index.html, so the output is a note in this study's own folder.
rule overview:
    input:
        summaries_before("overview"),
    output:
        touch(outputs_of("overview", SUMMARY)),
    params:
        job=lambda wildcards: OverviewJob(folder=RESULTS, report=REPORT.parent).model_dump_json(),
    localrule: True
    log:
        log_of("overview", "{study}"),
    message:
        "Writing reports/index.html, the overview of all studies"
    shell:
        RUN_JOB


rule track:
    input:
        summaries_before("track"),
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
        summaries_before("divergence"),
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

# Audio to report. `snakemake --cores all` runs the study that config.yaml describes.


include: "workflow/rules/common.smk"  # reads and checks config.yaml
include: "workflow/rules/data.smk"  # download, check, manifest, features, alter
include: "workflow/rules/runs.smk"  # train, evaluate, cost, toy
include: "workflow/rules/tuning.smk"  # propose
include: "workflow/rules/report.smk"  # collect, illustrate, report, overview, track, divergence


rule all:
    default_target: True
    input:
        REPORT / "index.html",
        outputs_of("overview"),
        outputs_of("track"),
        outputs_of("divergence"),

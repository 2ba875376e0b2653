checkpoint download:
    output:
        touch(outputs_of("download", DOWNLOADS)),
    params:
        job=description_of("download"),
    localrule: True  # compute nodes often have no internet
    log:
        log_of("download"),
    message:
        "Downloading {wildcards.id}"
    shell:
        RUN_JOB


checkpoint check:
    output:
        outputs_of("check"),
    params:
        job=description_of("check"),
    log:
        log_of("check"),
    message:
        "Checking the data and the models"
    shell:
        RUN_JOB


checkpoint manifest:
    output:
        outputs_of("manifest"),
    params:
        job=description_of("manifest"),
    priority: 2  # its runs cannot be planned before it
    localrule: True
    log:
        log_of("manifest"),
    message:
        "Listing and splitting {wildcards.id}"
    shell:
        RUN_JOB


rule features:
    output:
        outputs_of("features"),
    params:
        job=description_of("features"),
    log:
        log_of("features"),
    message:
        "Caching a song's features as {wildcards.id}"
    shell:
        RUN_JOB


rule alter:
    input:
        inputs_of("alter"),
    output:
        outputs_of("alter"),
    params:
        job=description_of("alter"),
    log:
        log_of("alter"),
    message:
        "Altering a test song as {wildcards.id}"
    shell:
        RUN_JOB

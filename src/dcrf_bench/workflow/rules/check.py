"""Check the data and the user's models, before any other job."""

from dcrf_bench.common.errors import Findings
from dcrf_bench.results.format1.names import pin
from dcrf_bench.workflow.checks import check_needs
from dcrf_bench.workflow.jobs import CheckJob
from dcrf_bench.workflow.needs import needs_of


def run(job: CheckJob) -> None:
    findings, needs = Findings(), needs_of(job.study)
    found = check_needs(needs, findings)
    print(*findings.notes, sep="\n", flush=True)
    findings.raise_any()
    for settings in needs.models:
        ((name, model),) = settings.own_models.items()
        pin(job.folder, name, model.file, found["files"][model.reading])
    job.finish({"remarks": findings.remarks} | found)

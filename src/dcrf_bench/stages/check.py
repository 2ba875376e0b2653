"""Check the data and the user's models, before any other job."""

from dcrf_bench.checking.study import check_needs
from dcrf_bench.errors import Findings
from dcrf_bench.files import write_text
from dcrf_bench.planning.needs import needs_of
from dcrf_bench.settings.jobs import CheckJob


def run(job: CheckJob) -> None:
    findings = Findings()
    check_needs(needs_of(job.study), findings)
    summary = "".join(f"{note}\n" for note in findings.notes)
    print(summary, end="", flush=True)
    findings.raise_any()
    write_text(job.output, summary)

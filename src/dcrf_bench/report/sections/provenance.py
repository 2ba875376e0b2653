"""What made these results."""

from collections.abc import Iterable

from dcrf_bench.datasets.catalogue import DATASETS
from dcrf_bench.report.page import METHOD, Block, Section
from dcrf_bench.report.study import ReportedStudy
from dcrf_bench.report.tables import Column, Table
from dcrf_bench.report.wording import counted


def warn_of_mixed_runs(section: Section, study: ReportedStudy, runs: Iterable[str]) -> None:
    """Make the section's tables say if these runs mix versions or hardware, which no id holds."""
    facts: dict[str, set[str]] = {}
    for record in filter(None, map(study.runs.get, set(runs))):
        for name, value in (record["versions"] | {"hardware": record["hardware"]}).items():
            facts.setdefault(name, set()).add(value)
    mixed = [f"{k} ({'; '.join(sorted(facts[k]))})" for k in sorted(facts) if len(facts[k]) > 1]
    for block in section.everything:
        if mixed and isinstance(block, Table):
            block.caution = f"These runs differ in {' and '.join(mixed)}, which can move numbers."


def provenance(study: ReportedStudy) -> Section:
    """Return the section that names the code, the machine and the splits."""
    runs, manifests = study.runs.values(), study.results.summary["data"]
    versions = {", ".join(map(" ".join, run["versions"].items())) for run in runs}
    facts = {
        "Training runs": str(len(runs)),
        "Trained at commit": "; ".join(sorted({run["commit"] for run in runs})),
        "Versions": "; ".join(sorted(versions)),
        "Hardware": "; ".join(sorted({run["hardware"] for run in runs})),
    }
    for digest, manifest in manifests.items():
        splits = ". ".join(
            f"{split.capitalize()}: {', '.join(ids)}"
            for split in ("train", "validation", "test")
            if (ids := [song["id"] for song in manifest["songs"] if song["split"] == split])
        )
        title = DATASETS[manifest["dataset"]].title
        facts[f"Data {digest[:8]}"] = f"{title}, release {manifest['release']}. {splits}"
    data = " and ".join({DATASETS[each["dataset"]].title: None for each in manifests.values()})
    columns = [Column("Item", list(facts)), Column("Value", list(facts.values()))]
    table = Table("provenance", "The code, machine and splits behind this page.", data, columns)
    credits = dict.fromkeys(f"Data: {manifest['credit']}" for manifest in manifests.values())
    finding = f"This page rests on {counted(len(runs), 'run')}."
    details: list[Block] = [table, study.report.citation, *credits]
    return Section("the.provenance", "Provenance", finding, [], details, METHOD)

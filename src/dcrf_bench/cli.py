"""The `dcrf-bench` command. Each subcommand imports what it needs, so that all start quickly."""

import argparse
import fcntl
import gc
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from dcrf_bench.common.errors import InputError, as_a_command
from dcrf_bench.common.outputs import FORCE_HELP, refuse_other_formats, tell

# Commands that parse their own options: their module, and their line of help.
_OWN_OPTIONS = {
    "score": ("dcrf_bench.tasks.f0.score_command", "score any tool's files against labels"),
    "speed": ("dcrf_bench.benchmarks.speed", "time the layer beside its peers"),
    "check-gpu": ("dcrf_bench.benchmarks.check_gpu", "test and time the layer on a GPU"),
}


def _job(arguments: argparse.Namespace) -> None:
    from dcrf_bench.workflow.running import run_described

    run_described(arguments.rule, arguments.description)


def _init(arguments: argparse.Namespace) -> None:
    from dcrf_bench.study_folder import init

    init(arguments.folder, arguments.force)
    print(f"Wrote a study to {arguments.folder.resolve()}")
    print("In that folder, run `dcrf-bench check`, then `snakemake --cores all`")


def _check(arguments: argparse.Namespace) -> None:
    from dcrf_bench.workflow.check_command import check

    check(arguments.configfile)


def _predict(arguments: argparse.Namespace) -> None:
    if arguments.live:  # a wider pipe holds what a microphone gives while the model loads
        with suppress(AttributeError, OSError):
            fcntl.fcntl(0, fcntl.F_SETPIPE_SZ, 2**20)
    try:
        # Sweeping torch's objects, as they load and at exit, is a fifth of a short clip's time.
        gc.disable()
        from dcrf_bench.prediction.command import run

        gc.freeze()
        gc.enable()
        run(arguments)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:  # the reader has all that it wants, as `head` has
        sys.exit(0 if arguments.live else 128 + signal.SIGPIPE)


def _report(arguments: argparse.Namespace) -> None:
    from dcrf_bench.report.listing import studies_in
    from dcrf_bench.results.tables import Results
    from dcrf_bench.workflow.rules.overview import write_overview
    from dcrf_bench.workflow.rules.report import write_report

    if studies_in(arguments.results) and not (arguments.results / "study.json").exists():
        write_overview(arguments.results, arguments.report, arguments.others)
    else:
        write_report(Results.load(arguments.results), arguments.report, arguments.others)


def _export(arguments: argparse.Namespace) -> None:
    of_model = "model", "voices", "lead", "source"
    for option in ("sir_db",) if arguments.table == "model" else of_model:
        if getattr(arguments, option) not in (None, []):
            raise InputError(f"`export {arguments.table}` takes no --{option.replace('_', '-')}")
    if arguments.table == "model":
        import_module("dcrf_bench.prediction.exporting").run(arguments)
        return
    from dcrf_bench.results.export import export
    from dcrf_bench.results.tables import Results

    results, frames = Results.load(arguments.results), arguments.table == "frames"
    refuse_other_formats(output := arguments.output)
    where = {} if arguments.sir_db is None else {"sir_db": arguments.sir_db}
    rows = export(results, output, arguments.experiment, frames, where, arguments.force)
    tell(f"Wrote {rows:,} rows to {output}", output)


def _restore(arguments: argparse.Namespace) -> None:
    from dcrf_bench.results.tables import Results
    from dcrf_bench.workflow.restore import restore

    jobs = restore(Results.load(arguments.shared), arguments.results)
    print(f"Restored {jobs:,} finished jobs to {arguments.results}")


def _track(arguments: argparse.Namespace) -> None:
    from dcrf_bench.workflow.rules.track import track

    track(arguments.results)


def _ui(arguments: argparse.Namespace) -> None:
    from dcrf_bench.workflow.ui import browse

    browse(arguments.results, arguments.port)


def _predict_options(predict: argparse.ArgumentParser) -> None:
    add = predict.add_argument
    add("audio", nargs="+", help="recordings, videos, or folders of them; - is standard input")
    add("-o", "--output", help="a .csv, .mid or .txt file, or a folder; - is standard output")
    voices = "follow up to 2, 3 or 4 voices, or `auto` to count them; default: the melody"
    add("--voices", type=lambda text: int(text) if text.isdecimal() else text, help=voices)
    add("--lead", choices=("any", "voice"), default="any", help="`voice` follows only a singer")
    add("--notes", action="store_true", help="a row for each note, not for each 20 ms")
    add("--guesses", action="store_true", help="in a rest, give the best guess as negative hertz")
    add("--tuning", type=float, metavar="HZ", help="A4, such as 415; default: the recording's own")
    add("--picture", type=Path, help="also draw it, in this PNG, PDF or SVG file, or folder")
    add("--listen", type=Path, help="also play it beside the recording, in this WAV file or folder")
    add("--format", choices=("csv", "mid", "txt"), help="for a folder or -o -; default: csv")
    add("--live", action="store_true", help="write each row while the audio still arrives")
    add("--lag", type=float, metavar="SECONDS", help="how late a live row may be; default: 0.75")
    add("--study", help="use a model of this study, by name or folder; default: a shipped model")
    add("--model", help="a model's file; or a system or a run of that study; default: its best")


def _export_options(export: argparse.ArgumentParser) -> None:
    add = export.add_argument
    add("table", choices=("pairs", "clips", "utterances", "frames", "model"))
    add("results", type=Path, help="such as results/demo; for a model, also its file or `shipped`")
    endings = "a .csv file; for a model, .safetensors, .onnx, or .json for its card"
    add("-o", "--output", type=Path, required=True, help=endings)
    add("--experiment", help="default: the report's first; for a model, all")
    add("--sir-db", type=float, help="only this ratio; default: all")
    add("--model", help="a system or a run of the study; default: the best on validation")
    add("--voices", type=int, help="that a shipped or an ONNX model follows")
    add("--lead", choices=("any", "voice"), help="that an ONNX model follows; default: any")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dcrf-bench", description="A study runs with `snakemake --cores all` in its folder."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    init = commands.add_parser("init", help="write a study folder")
    init.add_argument("folder", type=Path)
    init.set_defaults(run=_init)

    check = commands.add_parser("check", help="check settings, data and models, without training")
    files = "files that override config.yaml, as for Snakemake"
    check.add_argument(
        "--configfile", type=Path, nargs="+", action="extend", default=[], help=files
    )
    check.set_defaults(run=_check)

    predict = commands.add_parser("predict", help="follow the melody, or each voice, of recordings")
    _predict_options(predict)
    predict.set_defaults(run=_predict)

    ui = commands.add_parser("ui", help="watch and browse the studies in MLflow, on localhost")
    ui.add_argument("--results", type=Path, default=Path("results"), help="default: results")
    ui.add_argument("--port", type=int, default=5000, help="default: 5000")
    ui.set_defaults(run=_ui)

    report = commands.add_parser("report", help="write a study's report from its result files")
    report.add_argument("results", type=Path, help="such as results/demo; results for the overview")
    report.add_argument("report", type=Path, help="such as reports/demo")
    others = report.add_mutually_exclusive_group()
    for flag, value, text in (
        ("--force", "replace", FORCE_HELP),
        ("--backup", "backup", "rename such files, and go on, as the workflow does"),
    ):
        others.add_argument(flag, dest="others", action="store_const", const=value, help=text)
    report.set_defaults(run=_report, others="refuse")

    export = commands.add_parser("export", help="write scores or frames as CSV, or a model's file")
    _export_options(export)
    export.set_defaults(run=_export)

    restore = commands.add_parser("restore", help="let a study go on from shared result files")
    restore.add_argument("shared", type=Path, help="such as results/reference/bach10")
    restore.add_argument("results", type=Path, help="such as results/bach10")
    restore.set_defaults(run=_restore)

    track = commands.add_parser("track", help="bring MLflow up to date with a study's results")
    track.add_argument("results", type=Path, help="such as results/demo")
    track.set_defaults(run=_track)

    for command in (init, predict, export):
        command.add_argument("--force", action="store_true", help=FORCE_HELP)

    for command in (predict, export):
        own = "the class that a model's file needs, if it has one of its maker's"
        command.add_argument(
            "--source", action="append", default=[], metavar="FILE.py:CLASS", help=own
        )

    for name, (_, summary) in _OWN_OPTIONS.items():
        commands.add_parser(name, help=summary)

    job = commands.add_parser("job", help="run one job (the workflow calls this)")
    job.add_argument("rule")
    job.add_argument("description", help="the job as JSON")
    job.set_defaults(run=_job)
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if argv is None else argv)
    with as_a_command():
        if words and words[0] in _OWN_OPTIONS:
            import_module(_OWN_OPTIONS[words[0]][0]).main(words[1:])
        else:
            arguments = _parser().parse_args(words)
            arguments.run(arguments)

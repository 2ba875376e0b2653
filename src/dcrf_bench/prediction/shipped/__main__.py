"""`python -m dcrf_bench.prediction.shipped results/melody` replaces that task's shipped weights.

It takes the seed of the experiment `shipped` that is best on validation.
"""

import sys
from pathlib import Path

from safetensors.torch import save_file

from dcrf_bench.prediction.choosing import load_run
from dcrf_bench.prediction.shipped import FOLDER
from dcrf_bench.results.tables import Results

results = Results.load(Path(sys.argv[1]))
task, rows = results.summary["task"], results.metrics
rows = rows[(rows.experiment == "shipped") & (rows.split == "validation")]
run = rows.run[rows[results.measure.name].idxmax()]
chosen = load_run(results, run)
if not (FOLDER / f"{task}.safetensors").exists() or chosen.settings.own_models:
    sys.exit(f"{run} is not a built-in system of a task that ships one")
facts = {"run": run, "model": chosen.settings.model.model_dump_json()}
save_file(chosen.system.state_dict(), FOLDER / f"{task}.safetensors", facts)
print(f"Wrote {run} to {FOLDER / task}.safetensors")

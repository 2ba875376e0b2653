"""Score one run on the validation and test songs."""

import torch

from dcrf_bench.data.cache import SongFeatures
from dcrf_bench.files import write_json
from dcrf_bench.settings.jobs import EvaluateJob
from dcrf_bench.training.devices import claim_device
from dcrf_bench.training.scoring import accuracy, count_frames
from dcrf_bench.training.weights import load_network


def run(job: EvaluateJob) -> None:
    torch.set_num_threads(1)
    settings = job.settings
    splits = {
        "validation": (job.validation, [settings.training.validation_sir_db]),
        "test": (job.test, list(settings.evaluation.sir_db)),
    }
    conditions = []
    with claim_device(job.device, job.jobs_per_gpu) as device:
        network = load_network(job.weights, settings).to(device)
        for split, (paths, ratios) in splits.items():
            songs = [SongFeatures.load(path) for path in paths]
            for sir_db in ratios:
                counts = count_frames(network, songs, sir_db, settings.mixing)
                conditions.append(
                    {
                        "split": split,
                        "sir_db": sir_db,
                        "accuracy": accuracy(counts),
                        "pairs": [count._asdict() for count in counts],
                    }
                )
    write_json(job.output, conditions)

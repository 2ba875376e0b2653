"""Keeping a login or token in `dataset.url` out of everything that is shown or stored.

Jobs are described on their command lines, which Snakemake logs and keeps. So a study holds the
address with `***` for its secrets, and the download finds the whole one in the environment.
"""

import json
import os
from collections.abc import Mapping
from typing import Any

from dcrf_bench.common.errors import InputError
from dcrf_bench.common.logins import ADDRESS, hidden

VARIABLE = "DCRF_DOWNLOAD_LOGINS"


def split_off(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy with each `dataset.url` hidden. The whole addresses go to the environment."""
    whole: dict[str, str] = {}

    def copy(value: Any, key: str) -> Any:
        if isinstance(value, Mapping):
            return {name: copy(each, f"{key}.{name}") for name, each in value.items()}
        if isinstance(value, list):
            return [copy(each, key) for each in value]
        if isinstance(value, str) and key.endswith(".dataset.root") and ADDRESS.match(value):
            raise InputError(
                f"dataset.root: expected a folder or a file, but {hidden(value)} is an address. "
                "A download is named by dataset.url"
            )
        if not (isinstance(value, str) and key.endswith(".dataset.url")) or hidden(value) == value:
            return value
        shown, count = hidden(value), 1
        while whole.setdefault(shown, value) != value:  # two may differ only in what is hidden
            count += 1
            shown = f"{hidden(value)}#{count}"
        return shown

    public = copy(config, "")
    if whole:
        os.environ[VARIABLE] = json.dumps(whole)
    return public


def with_login(url: str) -> str:
    """Return the address as the config gave it."""
    return json.loads(os.environ.get(VARIABLE, "{}")).get(url, url)

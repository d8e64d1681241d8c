"""Running a workbench's jobs on Ray Data, with one workbench for each worker."""

import logging
import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from guardrail.errors import GuardrailError, UsageError
from guardrail_calibration.workbench import Setup, Workbench

try:
    import ray
    import ray.data
except ImportError as error:
    raise UsageError('--ray needs Ray: pip install "rag-guardrail[ray]"') from error

_MOST_CORES = 8  # for one local model
_SDK_VARIABLES = ("OPENAI_API_KEY", "OPENAI_BASE_URL")


def map_on_ray(
    address: str, setup: Setup, is_local: bool, job: Callable[..., Any], batches: Iterable[Any], arguments: Any
) -> Iterator[Any]:
    """Each batch's result, in order. Ray restarts a worker that dies, and runs its batch again."""
    items = [{"batch": pickle.dumps(batch)} for batch in batches]
    if not items:
        return
    _connect(address)
    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order, context.enable_progress_bars = True, False
    cluster = ray.cluster_resources()
    node = max(node["Resources"].get("CPU", 0) for node in ray.nodes())
    needs = {"CPU": min(node, _MOST_CORES) if is_local else 1} if not (is_local and cluster.get("GPU")) else {"GPU": 1}
    ((resource, amount),) = needs.items()
    workers = max(min(int(cluster[resource] // amount), len(items)), 1)
    environment = {name: os.environ[name] for name in _SDK_VARIABLES if name in os.environ}
    results = ray.data.from_items(items, override_num_blocks=len(items)).map(
        _Worker,
        fn_constructor_args=(setup, job, arguments, Path.cwd(), environment),
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=workers, initial_size=workers),
        num_cpus=needs.get("CPU", 1),
        num_gpus=needs.get("GPU", 0),
    )
    for row in results.iter_rows():
        if isinstance(result := pickle.loads(row["result"]), GuardrailError):
            raise result
        yield result


def _connect(address: str) -> None:
    if not ray.is_initialized():
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            ray.init(address, include_dashboard=False, logging_level=logging.ERROR, log_to_driver=False)
        except ConnectionError as error:
            raise UsageError(f"Cannot reach a Ray cluster at {address}: {error}") from None
    logging.getLogger("ray.data").setLevel(logging.ERROR)


class _Worker:
    def __init__(
        self, setup: Setup, job: Callable[..., Any], arguments: Any, folder: Path, environment: dict[str, str]
    ) -> None:
        os.environ.update(environment)
        if folder.is_dir():
            os.chdir(folder)
        self._setup, self._job, self._arguments = setup, job, arguments
        self._bench: Workbench | None = None

    def __call__(self, item: dict[str, bytes]) -> dict[str, bytes]:
        try:
            self._bench = self._bench or Workbench(self._setup)
            result = self._job(self._bench, pickle.loads(item["batch"]), *self._arguments)
        except GuardrailError as error:
            result = error  # to be raised as it is, and not inside Ray's own
        return {"result": pickle.dumps(result)}

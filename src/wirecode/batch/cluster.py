"""Tasks on a Ray cluster. Ray places them, and runs them again if a worker dies."""

import asyncio
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import ray

from wirecode.batch.results import BatchBudget, Result
from wirecode.batch.worker import Order, Run, work
from wirecode.core.errors import WirecodeError
from wirecode.core.records import Failure
from wirecode.core.text import one_line
from wirecode.sdk.harness import Harness
from wirecode.sdk.storage import PrivateFolder, session_files

RETRIES = 3


def _on_worker(order: Order, budget: Any) -> tuple[Result, dict[str, bytes]]:
    """The result, and the session's files by their path below the home folder."""

    async def exhausted(result: Result) -> bool:
        return budget is not None and await budget.exhausted.remote(result)

    result = asyncio.run(work(order, os.environ, exhausted))
    if not result.session_id:
        return result, {}
    return result, session_files(Harness().home, result.session_id)


def _store(home: str, files: dict[str, bytes]) -> None:
    folder = PrivateFolder(home)
    for name, data in files.items():
        folder.write(name, data)


@contextmanager
def connect(address: str, home: str, budget: dict[str, Any] | None) -> Iterator[Run]:
    """`budget` is the arguments of a `BatchBudget`, which then lives on the cluster."""
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise WirecodeError("RAY", f"No Ray cluster at {address}: {one_line(str(error))}") from None
    remote: Any = ray.remote
    shared = budget and remote(num_cpus=0)(BatchBudget).remote(**budget)
    on_worker = remote(max_retries=RETRIES)(_on_worker)

    async def run(order: Order) -> Result:
        try:
            result, files = await on_worker.remote(order, shared)
        except ray.exceptions.RayError as error:
            cause = one_line(repr(getattr(error, "cause", None) or error))
            return Result(order.task.id, "unfinished", Failure("RAY", cause))
        await asyncio.to_thread(_store, home, files)
        return cast(Result, result)

    try:
        yield run
    finally:
        ray.shutdown()

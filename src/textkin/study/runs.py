"""Take trials through their rounds, here or on a Dask cluster."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from textkin import distributed
from textkin.errors import InputError
from textkin.study.dataset import Dataset
from textkin.study.trials import Trial

Runners = Sequence[tuple[str, Callable[[Dataset], Any]]]
"""Each round's task, and how to make its runner from the data."""
Refusals = dict[Trial, InputError]


def run_here(data: Dataset, runners: Runners, trials: list[Trial], advance: Callable[[], None]) -> Refusals:
    refusals: Refusals = {}
    for task, make in runners:
        runner = make(data)
        for trial in (trial for trial in trials if trial.learner.task == task):
            try:
                if trial not in refusals:
                    runner.run(trial)
            except InputError as error:
                refusals[trial] = error
            advance()
    return refusals


def run_on_cluster(
    client: Any, data: Dataset, runners: Runners, trials: list[Trial], advance: Callable[[], None]
) -> Refusals:
    """A task for each round and measure. Each worker gets a copy of the data."""
    batches: dict[tuple[str, str], list[Trial]] = {}
    for trial in trials:
        batches.setdefault((trial.learner.task, str(trial.measure)), []).append(trial)
    jobs = [
        ([runner], batch) for runner in runners for (task, _), batch in batches.items() if task == runner[0]
    ]
    refusals: Refusals = {}
    with distributed.connect(client) as workers:
        shared = workers.share(data)
        futures = [workers.submit(_run_batch, shared, *job) for job in jobs]
        for (_, batch), (outcomes, remarks) in zip(jobs, workers.results(futures), strict=True):
            for remark in remarks:
                logging.getLogger("textkin").log(*remark)
            for trial, outcome in zip(batch, outcomes, strict=True):
                if isinstance(outcome, InputError):
                    refusals.setdefault(trial, outcome)
                else:
                    trial.predictions += outcome.predictions
                    trial.settings += outcome.settings
                    trial.seconds += outcome.seconds
                advance()
    return refusals


def _run_batch(data: Dataset, runners: Runners, trials: list[Trial]) -> tuple[list[Any], list[Any]]:
    with distributed.recording() as remarks:
        refusals = run_here(data, runners, trials, lambda: None)
    return [refusals.get(trial, trial) for trial in trials], remarks

"""A comparison's trials on a Dask cluster."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from textkin.distributed.remarks import recording
from textkin.distributed.workers import connect
from textkin.errors import InputError
from textkin.study.plan import Refusals, StudyPlan, run_round
from textkin.study.trials import Trial


def run_on_cluster(client: Any, plan: StudyPlan, advance: Callable[[], None]) -> Refusals:
    """A task for each round and measure. Each worker gets a copy of the data."""
    batches: dict[tuple[str, str], list[Trial]] = {}
    for trial in plan.trials:
        batches.setdefault((trial.learner.task, str(trial.measure)), []).append(trial)
    jobs = [(n, batch) for (task, _), batch in batches.items() for n in range(len(plan.rounds[task]))]
    refusals: Refusals = {}
    with connect(client) as workers:
        shared = workers.share(replace(plan, trials=[]))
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


def _run_batch(plan: StudyPlan, number: int, trials: list[Trial]) -> tuple[list[Any], list[Any]]:
    with recording() as remarks:
        refusals = run_round(plan, number, trials, lambda: None)
    return [refusals.get(trial, trial) for trial in trials], remarks

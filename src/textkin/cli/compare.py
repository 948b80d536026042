"""`textkin compare`."""

import itertools
import os
import shlex
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from textkin.cli import options
from textkin.cli.console import is_for_screen, log, write_result
from textkin.cli.models import check_model_path
from textkin.cli.reporting import check_report, quoted_path, report_options, write_report
from textkin.learn.learners import LEARNERS, TASKS

if TYPE_CHECKING:
    import polars as pl

    from textkin.api.compare import Study

_READING = ("text", "label", "id", "format", "encoding", "sheet")


@click.command()
@options.optional_data
@click.option("--task", type=click.Choice(TASKS, case_sensitive=False), help="Default: classify and cluster.")
@click.option(
    "--measure",
    "measures",
    multiple=True,
    metavar="NAME",
    help="A measure, or all; repeatable. See `textkin measures`.",
)
@click.option(
    "--learner",
    "learners",
    multiple=True,
    metavar="NAME",
    help=f"Repeatable: auto, {', '.join(LEARNERS)}, or all.",
)
@click.option(
    "--split", metavar="COLUMN", help="A column that says train or test. Default: cross-validation."
)
@click.option(
    "--folds", type=click.IntRange(2), default=5, metavar="N", help="Cross-validation folds. Default: 5."
)
@click.option("-k", "--clusters", type=click.IntRange(2), metavar="N", help="Default: the number of classes.")
@click.option(
    "--weighting", metavar="NAME", help="One weighting for every measure, such as tfidf, on unit rows."
)
@click.option("--save", metavar="MODEL", help="Fit the winner on every row, for `textkin predict`.")
@report_options
@options.words
@options.reading
@options.output
@options.seed
@options.jobs
@options.scheduler
def compare(
    data: Any,
    clusters: int | None,
    save: str | None,
    output: str | None,
    report: str | None,
    no_text: bool,
    seed: int,
    jobs: int | None,
    **settings: Any,
) -> None:
    """Rank the similarity measures and learners by how well they classify, cluster or search DATA.

    Without DATA it uses a built-in sample: docstrings from Python's standard library.

    \b
    Example:
      textkin compare tickets.csv --text body --label queue
    """
    from textkin.api.compare import compare
    from textkin.corpus import check_output

    if data is None and (given := [name for name in _READING if settings[name]]):
        raise click.UsageError(f"--{given[0]} needs DATA; name a file, or - for standard input")
    if save is not None and settings["task"] == "search":
        raise click.UsageError("a search has no model; leave out --save")
    check_output(output, options.paths_in(data))
    check_model_path(save, output, data)
    check_report(report, no_text, data, output, save)
    study = compare(data, n_clusters=clusters, random_state=seed, n_jobs=jobs, **settings)
    if is_for_screen(output):
        for part in study.table.partition_by("task", maintain_order=True):
            write_result(_for_screen(part), None)
            click.echo()
    else:
        write_result(study.table, output, options.paths_in(data))
    if save is not None:
        study.save(save)
        log.info(
            "Wrote the winner, %s (measure: %s), to %s.", study.best["learner"], study.best["measure"], save
        )
    if report is not None:
        write_report(
            report, partial(study.page, not no_text, _next_command(study, data, save, settings, no_text))
        )
    for task in study.results:
        log.info("%s", study.verdict(task))
    log.info("Next: %s", _next_command(study, data, save, settings))


def _next_command(
    study: Study, data: Any, save: str | None, settings: dict[str, Any], no_text: bool = False
) -> str:
    """For a POSIX shell. It replaces no file."""
    if data is None:
        return "textkin compare YOUR_FILE --label COLUMN"
    paths = options.paths_in(data)
    if save is not None:
        name, paths, arguments = (
            "predict",
            [save, *paths],
            {key: settings[key] for key in _READING if key != "label"},
        )
    elif step := study.next_step():
        name, arguments = step
        arguments["output"] = _unused("model.textkin" if name == "train" else f"{name}.csv")
    else:  # only compare itself takes a weighting
        best, kept = study.best, (*_READING, "language", "ignore", "weighting")
        name, arguments = "compare", {key: settings[key] for key in kept} | {"task": best["task"]}
        arguments["measure"] = str(study.best_measure())
        if best["task"] == "search":
            name, arguments = "similar", arguments | {"weighting": None, "task": None}
            arguments["output"] = _unused("similar.csv")
        else:
            k = study.n_clusters if best["task"] == "cluster" else None
            arguments |= {"learner": best["learner"], "k": k, "save": _unused("model.textkin")}
    words = ["textkin", name, *(quoted_path(str(path)) for path in paths)]
    for key, given in arguments.items():
        for value in given if isinstance(given, tuple) else [given] * (given is not None):
            shown = "WORD" if key == "ignore" and no_text else shlex.quote(str(value))
            words += ["-o" if key == "output" else options.spell(key, None), shown]
    return " ".join(words)


def _unused(name: str) -> str:
    names = itertools.chain([name], (name.replace(".", f"-{number}.") for number in itertools.count(2)))
    return next(itertools.filterfalse(os.path.lexists, names))


def _for_screen(table: pl.DataFrame) -> pl.DataFrame:
    """One task's rows, narrow enough for 80 columns."""
    import polars as pl

    intervals = [f"{low:.2f}–{high:.2f}" for low, high in table.select("low", "high").iter_rows()]
    return table.select(
        *["learner"] * (table["task"][0] != "search"),
        "measure",
        table["ranked_by"][0],
        pl.Series("95%", intervals),
        "verdict",
        *[pl.col("tuned").str.replace("penalty", "λ")] * table["tuned"].is_not_null().any(),
    )

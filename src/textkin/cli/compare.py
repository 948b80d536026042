"""`textkin compare`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from textkin.cli import options, spread
from textkin.cli.console import log, write_result
from textkin.cli.models import check_model_path
from textkin.cli.reporting import check_report, report_options, write_report
from textkin.learn.learners import LEARNERS, TASKS

if TYPE_CHECKING:
    import polars as pl

    from textkin.study.study import Study


@click.command()
@click.argument("data", required=False)
@click.option("--task", type=click.Choice(TASKS, case_sensitive=False), help="Default: both.")
@click.option(
    "--measure", multiple=True, metavar="NAME", help="A measure, or all; repeatable. See `textkin measures`."
)
@click.option("--learner", multiple=True, metavar="NAME", help=f"Repeatable: {', '.join(LEARNERS)}, or all.")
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
@options.reading
@options.output
@options.seed
@options.jobs
@spread.scheduler
def compare(
    data: str | None,
    task: str | None,
    measure: tuple[str, ...],
    learner: tuple[str, ...],
    split: str | None,
    folds: int,
    clusters: int | None,
    weighting: str | None,
    save: str | None,
    output: str | None,
    report: str | None,
    no_text: bool,
    seed: int,
    jobs: int | None,
    workers: Any,
    **reading: Any,
) -> None:
    """Rank the similarity measures by how well they classify and cluster DATA.

    Without DATA it uses a built-in sample: docstrings from Python's standard library.

    \b
    Example:
      textkin compare tickets.csv --text body --label queue
    """
    import textkin as tk
    from textkin.api.data import read_on
    from textkin.corpus import check_output
    from textkin.corpus.sample import sample
    from textkin.measures.lookup import resolve_measure

    if data is None and (given := [name for name, value in reading.items() if value]):
        raise click.UsageError(f"--{given[0]} needs DATA; name a file, or - for standard input")
    check_output(output, [data])
    check_model_path(save, output, data)
    check_report(report, no_text, data, output, save)
    # A bare name leaves the measure's settings to be tuned.
    measures = [resolve_measure(name) if {"(", ":"} & set(name) else name for name in measure]
    corpus = sample() if data is None else read_on(None, data, **reading)
    if data is None:
        log.info("Using the built-in sample: %d docstrings, labelled by package.", len(corpus))
    study = tk.compare(
        corpus,
        task=task,
        measures=measures,
        learners=learner,
        split=split,
        folds=folds,
        n_clusters=clusters,
        vectorizer=weighting
        and tk.Vectorizer(weighting=weighting, stop_words="auto", stem="auto", n_jobs=jobs),
        random_state=seed,
        n_jobs=jobs,
        client=workers,
    )
    if output is None and sys.stdout.isatty():
        for part in study.table.partition_by("task", maintain_order=True):
            write_result(_for_screen(part), None)
            click.echo()
    else:
        write_result(study.table, output, [data])
    for sentence in study.summary():
        log.info("%s", sentence)
    if save is not None:
        _save_winner(study, corpus.text_columns, save)
    if report is not None:
        from textkin.report.pages.compare import compare_page

        write_report(report, compare_page, study, not no_text)


def _save_winner(study: Study, columns: list[str], path: str) -> None:
    from textkin.api.results import remember_input
    from textkin.store.models import save as write

    model, best = study.fit_best(), study.best
    remember_input(model, columns, study.data.ids.tolist())
    write(model, path)
    log.info("Wrote the winner, %s (measure: %s), to %s.", best["learner"], best["measure"], path)


def _for_screen(table: pl.DataFrame) -> pl.DataFrame:
    """One task's rows, narrow enough for 80 columns."""
    import polars as pl

    intervals = [f"{low:.2f}–{high:.2f}" for low, high in table.select("low", "high").iter_rows()]
    has_baselines = table["measure_verdict"].has_nulls()
    return table.select(
        "learner",
        "measure",
        table["ranked_by"][0],
        pl.Series("95%", intervals),
        "verdict",
        *([pl.col("measure_verdict").alias("measures")] if has_baselines else []),
        pl.col("tuned").str.replace("penalty", "λ"),
    )

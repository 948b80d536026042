"""`textkin train`."""

from typing import Any

import click

from textkin.cli import options
from textkin.cli.console import log
from textkin.cli.models import check_model_path
from textkin.cli.reporting import check_report, report_options, write_report
from textkin.errors import InputError
from textkin.learn.learners import LEARNERS, build_learner

_NAMES = ", ".join(name for name, learner in LEARNERS.items() if learner.task == "classify")


@click.command()
@click.argument("data")
@click.option("-o", "--output", required=True, metavar="MODEL", help="The model file to write.")
@click.option(
    "--effort",
    type=click.Choice(["fast", "normal", "thorough"], case_sensitive=False),
    help="How many learners to try and blend. Default: normal.",
)
@options.embed
@options.embed_model
@click.option("--learner", metavar="NAME", help=f"One plain learner instead of the blend: {_NAMES}.")
@click.option("--measure", metavar="NAME", help="The plain learner's measure. Alone, it implies knn.")
@report_options
@options.reading
@options.seed
@options.jobs
def train(
    data: str,
    output: str,
    effort: str | None,
    embed: bool,
    embed_model: str | None,
    learner: str | None,
    measure: str | None,
    report: str | None,
    no_text: bool,
    seed: int,
    jobs: int | None,
    **reading: Any,
) -> None:
    """Learn the labels of DATA, print a held-out score, and save a model for `textkin predict`.

    \b
    Examples:
      textkin train tickets.csv --text body --label queue -o router.textkin
      textkin train tickets.csv --learner "knn(n_neighbors=5)" --measure smtp -o router.textkin
    """
    import textkin as tk
    from textkin.api.data import read_on
    from textkin.api.results import remember_input
    from textkin.learn.classify.auto.classifier import BlendClassifier
    from textkin.learn.classify.training import take_rows, train_classifier
    from textkin.store.models import save as write

    check_model_path(output, None, data)
    check_report(report, no_text, data, output)
    is_plain = bool(learner or measure)
    if is_plain and (effort or embed or embed_model):
        raise InputError("--effort and --embed are for the default blend; leave out --learner and --measure")
    model: Any = (
        build_learner(learner or "knn", "classify", measure, random_state=seed, n_jobs=jobs)
        if is_plain
        else None
    )
    corpus = read_on(None, data, **reading)
    if not is_plain:
        blend = tk.AutoClassifier if corpus.texts is None or report else BlendClassifier
        model = blend(effort or "normal", embed=embed_model or embed, random_state=seed, n_jobs=jobs)
    training = train_classifier(corpus, model, seed)
    if is_plain:
        under = f" under {model.space_.measure}" if "measure" in model.get_params() else ""
        log.info("Learner: %s%s", learner or "knn", under)
    ids = [corpus.ids[row] for row in training.rows]
    remember_input(model, corpus.text_columns, ids)
    write(model, output)
    log.info("Wrote the model to %s.", output)
    click.echo(training.summary())
    if report is not None:
        from textkin.report.pages.train import train_page

        docs = take_rows(corpus.docs, training.rows)
        write_report(report, train_page, model, training.chances, docs, not no_text, ids)

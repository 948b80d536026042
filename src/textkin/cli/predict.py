"""`textkin predict`."""

from typing import Any

import click

from textkin.cli import options
from textkin.cli.console import write_result


@click.command(cls=options.TableCommand)
@click.argument("model")
@options.data
@click.option(
    "--min-confidence", type=float, metavar="P", help="Leave the prediction blank below this, 0 to 1."
)
@click.option(
    "--precision",
    type=float,
    metavar="P",
    help="Predict only where held-out rows were right this often, such as 0.95.",
)
@click.option("--explain", is_flag=True, help="Add the terms and training documents behind each prediction.")
@click.option("--measure", metavar="MODULE:CLASS", help="Your own measure's class, if the model uses one.")
@options.keep_columns
@options.reading
@options.output
@options.jobs
@options.scheduler
def predict(model: str, data: Any, output: str | None, **settings: Any) -> None:
    """Give each document of DATA a label or a cluster, by a saved MODEL.

    The text comes from the columns that the model was trained on, unless --text names others. If DATA has
    true labels, the score is printed.

    \b
    Example:
      textkin predict router.textkin new.csv --precision 0.95 -o routed.xlsx
    """
    from textkin.api.predict import predictions

    output, folder = options.split_output(output, model, data)
    with predictions(model, data, folder=folder, **settings) as table:
        if folder is None:
            write_result(table, output, options.paths_in(model, data))

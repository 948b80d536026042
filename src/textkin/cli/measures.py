"""`textkin measures`."""

from typing import TYPE_CHECKING, Any

import click

from textkin.cli import options
from textkin.cli.console import write_result

if TYPE_CHECKING:
    from textkin.corpus import Corpus
    from textkin.measures import Measure


@click.command()
@click.argument("data", required=False)
@click.option("--measure", multiple=True, metavar="NAME", help="Only this measure; repeatable.")
@options.reading
@options.output
@options.seed
@options.jobs
def measures(
    data: str | None,
    measure: tuple[str, ...],
    output: str | None,
    seed: int,
    jobs: int | None,
    **reading: Any,
) -> None:
    """List the measures or, given DATA, test the four metric axioms on its documents."""
    import polars as pl

    from textkin.corpus import check_output
    from textkin.measures import catalogue

    check_output(output, [data])
    chosen = [options.parse_measure(name) for name in measure]
    if data is None:
        table = pl.DataFrame([_entry(kind) for kind in [type(one) for one in chosen] or catalogue().values()])
        write_result(table, output, screen=table.drop("source"))
        return
    corpus = options.read_corpus(data, reading)
    is_signed = corpus.matrix is not None and corpus.matrix.data.min(initial=0) < 0
    chosen = chosen or [
        kind() for kind in catalogue().values() if kind.by_default and (kind.signed or not is_signed)
    ]
    rows = [row for one in chosen for row in _axioms(corpus, one, seed, jobs)]
    write_result(pl.DataFrame(rows, infer_schema_length=None), output, [data])


def _entry(kind: type[Measure]) -> dict[str, str]:
    return {
        "name": kind.name,
        "kind": "distance" if kind.is_distance else "similarity",
        "range": "{:g} to {:g}".format(*kind.bounds),
        "metric": kind.metric,
        "formula": kind.definition,
        "source": kind.source,
    }


def _axioms(corpus: Corpus, measure: Measure, seed: int, jobs: int | None) -> list[dict[str, Any]]:
    from textkin.evaluate.axioms import check_metric

    return [
        {
            "measure": str(measure),
            "axiom": axiom.name,
            "holds": axiom.holds,
            "tried": axiom.n_tried,
            "ids": ", ".join(
                f"{name}={corpus.ids[row]}" for name, row in zip("xyz", axiom.rows, strict=False)
            )
            or None,
            "counterexample": axiom.counterexample,
        }
        for axiom in check_metric(corpus, measure, random_state=seed, n_jobs=jobs)
    ]

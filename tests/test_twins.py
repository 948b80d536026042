"""Every command writes the table that its Python twin returns."""

import inspect
import json
import shlex
import shutil
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

import textkin as tk
from textkin.cli import main

EXAMPLES = Path(__file__).parents[1] / "examples"
OLD, NEW = "tickets.csv", "new-tickets.csv"

PAIRS = {
    f"similar {OLD} -k 2": lambda: tk.similar(OLD, k=2),
    f"similar {OLD} {NEW} --threshold 0.4 --measure dice": lambda: tk.similar(
        [OLD, NEW], threshold=0.4, measure="dice"
    ),
    f"similar {NEW} --to {OLD} --keep-columns": lambda: tk.similar(NEW, to=OLD, keep_columns=True),
    f"similar {OLD} --query refund --query parcel": lambda: tk.similar(OLD, query=["refund", "parcel"]),
    f"dedupe {OLD}": lambda: tk.dedupe(OLD),
    f"dedupe {NEW} --to {OLD} --drop": lambda: tk.dedupe(NEW, to=OLD, drop=True),
    "match payees.csv --to suppliers.csv --one-to-one --precision 0.9 --keep-columns": lambda: tk.match(
        "payees.csv", "suppliers.csv", one_to_one=True, precision=0.9, keep_columns=True
    ),
    f"explain {OLD} 00003 00051 --ignore password": lambda: (
        tk.explain(OLD, "00003", "00051", ignore="password").table
    ),
    f"cluster {OLD} -k 4 --seed 3": lambda: tk.cluster(OLD, k=4, seed=3).table,
    f"cluster {OLD} --topics sheet.xlsx --by queue": lambda: (
        tk.cluster(OLD, topics="sheet.xlsx", by="queue").table
    ),
    f"cluster {OLD} --method 'kmeans(n_init=2)'": lambda: tk.cluster(OLD, method="kmeans(n_init=2)").table,
    f"predict router.textkin {NEW} --explain": lambda: tk.predict(
        tk.train(OLD, label="queue"), NEW, explain=True
    ),
    f"predict topics.textkin {NEW} --min-confidence 0.5": lambda: tk.predict(
        tk.cluster(OLD, k=4), NEW, min_confidence=0.5
    ),
    f"predict router.textkin {NEW} --precision 0.9": lambda: tk.predict(
        tk.train(OLD, label="queue"), NEW, precision=0.9
    ),
    f"suggest {OLD} --classes queues.csv -n 10": lambda: tk.suggest(OLD, classes="queues.csv", n=10),
    f"compare {OLD} --label queue --learner rocchio --measure cosine": lambda: (
        tk.compare(OLD, label="queue", learners="rocchio", measures="cosine").table
    ),
    "measures": lambda: tk.measures.table(),
    f"measures {OLD} --measure dice": lambda: tk.metric_axioms(OLD, measure="dice"),
}
# Where the command's result is no table file, it has a test of its own below.
OTHERS = {"train", "stream", "index"}


def run(command, **options):
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False, **options)
    assert result.exit_code == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("twins") / "examples"))
        run(f"train {OLD} --label queue -o router.textkin")
        run(f"cluster {OLD} -k 4 --save topics.textkin --topics sheet.xlsx")
        yield


def test_every_command_is_compared():
    assert {command.split()[0] for command in PAIRS} | OTHERS == set(main.commands)


@pytest.mark.parametrize("command", PAIRS)
def test_the_same_table(command):
    run(f"{command} -o table.parquet")
    tables = (
        table.drop("seconds", strict=False) for table in (pl.read_parquet("table.parquet"), PAIRS[command]())
    )
    assert_frame_equal(*tables, check_exact=True)


def test_train_writes_the_same_model_and_score():
    result = tk.train(OLD, label="queue")
    result.save("twin.textkin")
    assert run(f"train {OLD} --label queue -o router.textkin").strip() == result.summary
    assert Path("twin.textkin").read_bytes() == Path("router.textkin").read_bytes()


def test_index_writes_the_same_collection():
    run(f"index add command.index {OLD} --column queue")
    run("index remove command.index 00002")
    with tk.Index("twin.index") as twin, tk.Index("command.index") as command:
        twin.add(OLD, columns="queue")
        twin.remove("00002")
        assert_frame_equal(twin.read().columns, command.read().columns)
        assert json.loads(run("index info command.index")) == command.info()


def test_stream_gives_the_same_answers():
    table = tk.read(OLD).columns
    lines = run("stream command.state --text body", input=table.write_ndjson()).splitlines()
    with tk.Stream("twin.state", text="body") as stream:
        answers = pl.concat([stream.add(table[:40]), stream.add(table[40:].to_dicts())])
    assert answers.to_dicts() == list(map(json.loads, lines))


@pytest.mark.parametrize("name", sorted(main.commands.keys() - {"compare", "explain", "index", "measures"}))
def test_options_have_the_twins_names_and_defaults(name):
    twins = [tk.Stream, tk.Stream.add] if name == "stream" else [getattr(tk, name)]
    arguments = {
        key: one for twin in (tk.read, *twins) for key, one in inspect.signature(twin).parameters.items()
    }
    for_files = {"output", "save", "save_topics", "breakdown", "report", "no_text", "state", "data", "model"}
    for option in (one for one in main.commands[name].params if one.name not in for_files):
        default = option.to_info_dict()["default"]
        assert option.name in arguments
        assert default is None or arguments[option.name].default == default


@pytest.mark.parametrize(
    "form",
    [
        lambda table: table,
        lambda table: table.to_arrow(),
        lambda table: pd.DataFrame(table.to_dict(as_series=False), index=range(500, 500 - len(table), -1)),
        lambda table: tk.read(table),
    ],
    ids=["polars", "arrow", "pandas", "corpus"],
)
def test_any_table_gives_what_its_file_gives(form):
    old, new = (form(tk.read(name).columns) for name in (OLD, NEW))
    assert_frame_equal(tk.similar(new, to=old, k=2), tk.similar(NEW, to=OLD, k=2))
    assert_frame_equal(tk.dedupe(old), tk.dedupe(OLD))
    assert_frame_equal(tk.predict("router.textkin", new), tk.predict("router.textkin", NEW))
    assert_frame_equal(tk.cluster(old, k=3).table, tk.cluster(OLD, k=3).table)


@pytest.mark.parametrize("form", [list, iter, pl.Series, pd.Series])
def test_texts_alone_are_numbered_from_one(form):
    table = tk.predict("router.textkin", form(["Where is my parcel?", ""]))
    assert table.select("id", "prediction").rows() == [("1", "shipping"), ("2", None)]


def test_a_message_names_what_its_reader_typed():
    with pytest.raises(tk.InputError, match="to= and query="):
        tk.similar(OLD, to=NEW, query="refund")
    assert (
        "--to and --query" in CliRunner().invoke(main, ["similar", OLD, "--to", NEW, "--query", "a"]).stderr
    )


def test_a_loaded_model_is_saved_whole_and_forgets_its_table_when_fitted_again():
    for name in ("router", "topics"):
        tk.save(model := tk.load(f"{name}.textkin"), "again.textkin")
        assert Path("again.textkin").read_bytes() == Path(f"{name}.textkin").read_bytes()
        model.fit(["red fox", "red hen", "blue sea", "blue sky"], list("aabb"))
        assert not {"ids_", "text_columns_"} & vars(model).keys()


def test_a_model_keeps_only_the_ids_that_it_can_show():
    ids = set(tk.read(OLD).ids)

    def kept(result):
        result.save("ids.textkin")
        return {id for id in ids if f'"{id}"'.encode() in Path("ids.textkin").read_bytes()}

    assert kept(tk.train(OLD, label="queue", learner="svm")) == set()
    assert kept(tk.train(OLD, label="queue", learner="knn")) == ids
    topics = tk.cluster(OLD, k=4)
    shown = tk.predict(topics, OLD, explain=True)["examples"].str.split(", ").explode()
    assert kept(topics) == set(shown)


@pytest.mark.parametrize("name", sorted(set(tk.__all__) - {"measures"}))
def test_help_can_read_every_public_signature(name):
    """An annotation whose name is imported only for type checkers would raise NameError here."""
    public = getattr(tk, name)
    members = (
        [getattr(public, key) for key in dir(public) if key[0] != "_"] if inspect.isclass(public) else []
    )
    for function in filter(inspect.isfunction, [public, public.__init__, *members]):
        assert inspect.signature(function).parameters is not None

import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from stored_models import CASES, FIXTURES, LABELS, QUERIES, TEXTS, Overlap, can_run, fitted, outputs

import textkin as tk
from textkin.store.models import read_model
from textkin.store.registry import KINDS, class_of, tag_of

FILES = sorted(FIXTURES.glob("v*/*.textkin"))


def header_of(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("textkin-model.json"))


@pytest.mark.parametrize("name", CASES)
def test_a_loaded_model_answers_and_saves_exactly_as_the_original(name, tmp_path):
    if not can_run(name):
        pytest.skip("the sentence model is absent")
    model = fitted(name)
    expected = outputs(model, name)
    tk.save(model, tmp_path / "first")
    loaded = tk.load(tmp_path / "first", measures=[Overlap])
    assert type(loaded) is type(model)
    assert outputs(loaded, name) == expected
    tk.save(loaded, tmp_path / "second")
    assert outputs(tk.load(tmp_path / "second", measures=[Overlap]), name) == expected
    assert (tmp_path / "first").stat().st_size == (tmp_path / "second").stat().st_size


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_files_of_every_release_still_give_their_answers(path):
    model = tk.load(path, measures=[Overlap])
    if not can_run(path.stem):
        pytest.skip("it loads, but the sentence model is absent")
    found = outputs(model, path.stem)
    for method, expected in json.loads(path.with_suffix(".json").read_text()).items():
        if method == "predict":
            assert found[method] == expected
        else:
            np.testing.assert_allclose(found[method], expected, atol=1e-4)


def test_every_estimator_measure_and_stored_class_is_covered():
    exported = [getattr(tk, name) for name in tk.__all__]
    estimators = {kind for kind in exported if isinstance(kind, type) and issubclass(kind, BaseEstimator)}
    assert estimators - {type(case[0]) for case in CASES.values()} == set(), "add these to stored_models.py"
    assert CASES.keys() - {path.stem for path in FILES} == set(), "run tests/stored_models.py"
    records = [record for path in FILES for record in header_of(path)["objects"]]
    assert KINDS.keys() - {record["tag"] for record in records} == set()
    assert tk.measures.catalogue().keys() - {record.get("name") for record in records} == set()


def test_each_class_is_where_the_table_says():
    assert [tag_of(object.__new__(class_of(tag))) for tag in KINDS] == list(KINDS)


@pytest.mark.parametrize(
    "labels",
    [[True, False] * 6, [1.0, 2.0] * 6, np.array(["a", "\ud83d"] * 6, object), np.eye(12, 3, dtype=int)],
    ids=["bool", "float", "object", "indicator"],
)
def test_labels_keep_their_type(labels, tmp_path):
    model = tk.KNNClassifier(1).fit(TEXTS[:12], labels)
    tk.save(model, tmp_path / "m")
    np.testing.assert_array_equal(tk.load(tmp_path / "m").predict(TEXTS), model.predict(TEXTS), strict=True)


def test_a_loaded_model_keeps_its_settings_and_can_go_on_learning(tmp_path):
    model = tk.SHC(0.1, tk.measures.Phrase(blend=0.5), n_jobs=1).fit(TEXTS)
    tk.save(model, tmp_path / "m")
    loaded = tk.load(tmp_path / "m")
    assert loaded.get_params() == model.get_params()
    assert loaded.docs_[10].runs == TEXTS[10].runs
    assert loaded.partial_fit(QUERIES).labels_.tolist() == model.partial_fit(QUERIES).labels_.tolist()
    assert read_model(tmp_path / "m", n_jobs=2).space_.n_jobs == 2


def test_only_the_documented_models_hold_whole_texts():
    holders = {path.stem for path in FILES if TEXTS[0].encode() in path.read_bytes()}
    assert holders == {"shc-phrase"}


def test_odd_settings_unfitted_models_and_empty_corpora(tmp_path):
    odd = tk.KMeans(np.int64(3), tk.measures.Cosine, random_state=np.random.RandomState(0))
    tk.save(odd, tmp_path / "m")
    assert len(set(tk.load(tmp_path / "m").fit(TEXTS[:12]).labels_)) == 3
    for model in tk.AutoClusterer(), tk.KMeans(1), tk.SHC(), tk.DBSCAN():
        tk.save(model.fit(["", ""]), tmp_path / "m")
        assert tk.load(tmp_path / "m").predict(["word"]).tolist() == [-1]


def test_the_same_model_gives_the_same_bytes(tmp_path):
    for name in "ab":
        tk.save(fitted("linear-svm"), tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_users_measure_loads_only_when_its_class_is_supplied():
    path = FIXTURES / "v1" / "knn-user.textkin"
    with pytest.raises(tk.InputError, match=r"measure 'Overlap'.*measures="):
        tk.load(path)
    assert tk.load(path, measures=[Overlap]).measure == Overlap(floor=2.0)


def test_a_subclass_is_not_saved_as_its_parent(tmp_path):
    class Mine(tk.measures.Cosine):
        pass

    class Other(tk.KNNClassifier):
        pass

    tk.save(tk.KNNClassifier(measure=Mine()), tmp_path / "m")
    with pytest.raises(tk.InputError, match="'Mine'"):
        tk.load(tmp_path / "m")
    with pytest.raises(tk.InputError, match="holds a Other"):
        tk.save(Other(), tmp_path / "m")


def test_what_cannot_be_saved_leaves_the_old_file_whole(tmp_path):
    (path := tmp_path / "m").write_text("old")
    with pytest.raises(tk.InputError, match="TfidfVectorizer"):
        tk.save(tk.KNNClassifier(vectorizer=TfidfVectorizer()).fit(TEXTS, LABELS), path)
    with pytest.raises(tk.InputError, match="memory"):
        tk.save(make_pipeline(tk.Vectorizer(), memory=str(tmp_path)), path)
    with pytest.raises(tk.InputError, match="estimator and then a path"):
        tk.save(path, tk.Vectorizer())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_loading_unpickles_nothing_but_numbas_own_cache():
    code = (
        "import sys, traceback, textkin as tk\n"
        "def watch(event, _):\n"
        "    if event == 'pickle.find_class':\n"
        "        assert any('numba' in frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))\n"
        "sys.addaudithook(watch)\n"
        "print(type(tk.load(sys.argv[1])).__name__)"
    )
    path = FIXTURES / "v1" / "auto-classifier.textkin"
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True) == "AutoClassifier\n"

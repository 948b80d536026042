import json
import pickle
import sys
import zipfile

import numpy as np
import pytest
from stored_models import FIXTURES, QUERIES

import textkin as tk


class Editable:
    """A fixture's contents, to be changed and written back with correct checksums."""

    def __init__(self, name):
        with zipfile.ZipFile(FIXTURES / "v1" / f"{name}.textkin") as archive:
            self.header = json.loads(archive.read("textkin-model.json"))
            self.blobs = {name: bytearray(archive.read(name)) for name in archive.namelist()[1:]}
        self.objects = self.header["objects"]

    def record(self, tag):
        return next(record for record in self.objects if record["tag"] == tag)

    def state(self, tag):
        return self.record(tag)["state"]

    def array(self, ref):
        record = self.objects[ref["ref"]]
        return np.frombuffer(self.blobs[str(record["blob"])], record["dtype"])

    def shorten(self, ref):
        record = self.objects[ref["ref"]]
        self.blobs[str(record["blob"])] = self.array(ref)[:-1].tobytes()
        record["shape"][0] -= 1

    def part(self, number):
        return self.array(self.record("matrix")["parts"][number])

    def write(self, path, compression=zipfile.ZIP_STORED):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("textkin-model.json", json.dumps(self.header))
            for name, blob in self.blobs.items():
                archive.writestr(name, blob, compression)
        return path


FAULTS = {
    "column out of range": ("knn-cosine", lambda f: f.part(1).put(-1, 10**6)),
    "negative column": ("knn-cosine", lambda f: f.part(1).put(0, -1)),
    "unsorted columns": ("knn-cosine", lambda f: f.part(1).put(1, f.part(1)[0])),
    "row out of range": ("knn-cosine", lambda f: f.part(2).put(3, 10**6)),
    "NaN weight": ("knn-cosine", lambda f: f.part(0).put(0, np.nan)),
    "narrow space": ("knn-matrix", lambda f: f.state("space").update(n_features=2)),
    "huge space": ("knn-matrix", lambda f: f.state("space").update(n_features=2**40)),
    "a term too few": ("knn-cosine", lambda f: f.state("term-model")["terms"].pop()),
    "unknown label": ("knn-cosine", lambda f: f.array(f.state("targets")["codes"]).put(0, 2**30)),
    "no neighbours": ("knn-cosine", lambda f: f.state("knn").update(n_neighbors=0)),
    "no heaviest terms": ("knn-pairwise-adaptive", lambda f: f.state("measure").update(n_terms=0)),
    "weights that drop entries": (
        "knn-bm25",
        lambda f: f.array(f.objects[f.state("space")["learned"]["ref"]]["state"]["idf"]).fill(0),
    ),
    "short shares": ("kmeans", lambda f: f.shorten(f.state("vector-centres")["shares"])),
    "unknown cluster": ("shc", lambda f: f.array(f.state("histogram-clusters")["clusters"]).put(0, 99)),
    "membership out of range": (
        "shc",
        lambda f: f.array(f.state("histogram-clusters")["starts"]).put(1, 999),
    ),
    "negative word": ("knn-phrase", lambda f: f.array(f.state("sentences")["ids"]).put(0, -1)),
    "long sentence": (
        "knn-suffix-tree",
        lambda f: f.array(f.state("sentences")["sentence_starts"]).put(1, 999),
    ),
    "short levels": ("knn-phrase", lambda f: f.shorten(f.state("sentences")["levels"])),
    "short layer": ("knn-csmtp", lambda f: f.state("layer")["terms"].pop()),
    "replaced method": ("knn-cosine", lambda f: f.state("knn").update(predict=1)),
    "replaced cache": ("knn-cosine", lambda f: f.state("points").update(rows=1)),
    "replaced property": ("knn-cosine", lambda f: f.state("measure").update(bounds=[0, 0])),
    "missing part": ("knn-cosine", lambda f: f.state("points").pop("features")),
    "itself as a part": ("knn-cosine", lambda f: f.state("saved").update(model={"ref": len(f.objects) - 1})),
    "array of objects": ("knn-cosine", lambda f: f.record("array").update(dtype="|O")),
    "array larger than its bytes": ("knn-cosine", lambda f: f.record("array").update(shape=[10**12])),
    "padded strings": (
        "knn-cosine",
        lambda f: f.record("strings").update(items=["x" * 10**5, *[""] * 10**5], shape=[-1]),
    ),
    "doubling references": (
        "vectorizer",
        lambda f: f.objects.extend(
            {"tag": "saved", "state": {"model": [{"ref": -1}] * 2}} for _ in range(99)
        ),
    ),
    "short biases": ("auto-classifier", lambda f: f.shorten(f.state("linear-member")["biases"])),
    "more weights than terms": ("auto-classifier", lambda f: f.shorten(f.state("run-counter")["keys"])),
    "unknown view": ("auto-classifier", lambda f: f.state("member").update(view="x")),
    "text as a number": ("auto-classifier", lambda f: f.state("blend").update(doubt="x")),
    "no blend": ("auto-classifier", lambda f: f.state("auto-classifier").update(ensemble_=None)),
    "a name too few": ("auto-clusterer", lambda f: f.state("clusters")["names"].pop()),
    "a number among ids": ("knn-cosine", lambda f: f.state("saved").update(ids=["a", 1])),
    "pipeline cache": ("pipeline", lambda f: f.state("pipeline").update(memory="folder")),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_malformed_file_is_refused_before_any_use(fault, tmp_path):
    name, spoil = FAULTS[fault]
    file = Editable(name)
    tk.load(file.write(tmp_path / "sound"))
    spoil(file)
    with pytest.raises(tk.InputError, match="it is damaged"):
        tk.load(file.write(tmp_path / "spoiled"))


def test_nothing_is_unpacked(tmp_path):
    with pytest.raises(tk.InputError, match="it is damaged"):
        tk.load(Editable("knn-cosine").write(tmp_path / "m", zipfile.ZIP_DEFLATED))


def test_a_name_in_a_file_is_never_imported(tmp_path):
    for tag, field in ("knn", "tag"), ("measure", "name"):
        file = Editable("knn-cosine")
        file.record(tag)[field] = "colorsys:rgb_to_hls"
        before = set(sys.modules)
        with pytest.raises(tk.InputError, match=r"colorsys.*upgrade textkin"):
            tk.load(file.write(tmp_path / "m"))
        assert "colorsys" not in set(sys.modules) - before


def test_a_newer_file_says_so(tmp_path):
    file = Editable("knn-cosine")
    file.header["version"] = 99
    with pytest.raises(tk.InputError, match=r"format version 99.*upgrade"):
        tk.load(file.write(tmp_path / "m"))


def test_a_setting_added_since_takes_its_default(tmp_path):
    file = Editable("knn-cosine")
    del file.state("knn")["weights"], file.state("term-model")["analyzer"]
    model = tk.load(file.write(tmp_path / "m"))
    assert model.weights == "uniform"
    assert model.predict(QUERIES[:1]).tolist() == ["007"]


@pytest.mark.parametrize("content", [b"", b"id,text\n1,a\n", pickle.dumps([1] * 99), b"PK\5\6" + bytes(18)])
def test_a_foreign_file_says_so(content, tmp_path):
    (tmp_path / "m").write_bytes(content)
    with pytest.raises(tk.InputError, match="not a textkin model"):
        tk.load(tmp_path / "m")


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    for path in tmp_path / "absent", tmp_path:
        with pytest.raises(tk.InputError, match=f"cannot load .*{path.name}"):
            tk.load(path)


def test_cut_or_flipped_bytes_never_change_an_answer(tmp_path):
    source, path = FIXTURES / "v1" / "knn-cosine.textkin", tmp_path / "m"
    whole, expected = source.read_bytes(), tk.load(source).predict_proba(QUERIES)
    for at in np.random.default_rng(0).integers(len(whole), size=200).tolist():
        path.write_bytes(whole[:at])
        with pytest.raises(tk.InputError, match=r"damaged|not a textkin model"):
            tk.load(path)
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])
        try:
            model = tk.load(path)
        except tk.InputError as error:
            assert "\n" not in str(error)
        else:  # the byte was a date, or the like
            np.testing.assert_array_equal(model.predict_proba(QUERIES), expected)

"""Tiny sentence models in the layouts that sentence-transformers writes, against their formulas."""

import json
import math
import os
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

import textkin as tk
from textkin.cli import main
from textkin.measures import Embedding, embedding, fit_points
from textkin.text.onnx_model import load_model

onnx = pytest.importorskip("onnx")
hub = pytest.importorskip("huggingface_hub")
constants = pytest.importorskip("huggingface_hub.constants")
save_weights = pytest.importorskip("safetensors.numpy").save_file

WORDS = ["[UNK]", "[CLS]", "[SEP]", "a", "query", ":", "red", "fox", "rain", "Rain", "is", "طلب", "退款", "▁"]
TEXT, WIDTH = "red fox is a fox", 6
RNG = np.random.default_rng(0)
TABLE = RNG.normal(size=(len(WORDS), WIDTH)).astype(np.float32)
SQUARE, NARROW, BIAS = (RNG.normal(size=shape).astype(np.float32) for shape in [(6, 6), (4, 6), 6])
PROMPTS = {"prompts": {"query": "query: ", "document": ""}, "default_prompt_name": "query"}
TRANSFORMER = {
    "transformer_task": "feature-extraction",
    "modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
    "module_output_name": "token_embeddings",
}


def write(path, settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(settings))


def build(folder, pooling=None, layers=(), table=TABLE, pooled=False, **files):
    """A token's state is the sum of the table's rows up to it, and half of all of them."""
    write(
        folder / "tokenizer.json",
        {
            "version": "1.0",
            "added_tokens": [],
            "pre_tokenizer": {"type": "Whitespace"},
            "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
            "model": {
                "type": "WordLevel",
                "vocab": {w: i for i, w in enumerate(WORDS)},
                "unk_token": "[UNK]",
            },
        },
    )
    output = f"float[b, {WIDTH}] sentence_embedding" if pooled else f"float[b, n, {WIDTH}] states"
    graph = onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["": 17]>
        tiny (int64[b, n] input_ids) => ({output}) <int64 one = {{1}}, int64[1] along = {{1}}, float half = {{0.5}}> {{
            rows = Gather(table, input_ids)
            sums = CumSum(rows, one)
            total = ReduceSum(rows, along)
            context = Mul(total, half)
            states = Add(sums, context)
            sentence_embedding = ReduceMin<axes = [1], keepdims = 0>(states)
        }}""")
    graph.graph.initializer.append(onnx.numpy_helper.from_array(table, "table"))
    onnx.save(graph, folder / "model.onnx")
    if pooling is not None:
        modules = [{"path": "", "type": "sentence_transformers.base.modules.transformer.Transformer"}]
        for index, (kind, settings, weights) in enumerate([("Pooling", pooling, None), *layers], 1):
            path = f"{index}_{kind}"
            modules.append(
                {"path": path, "type": kind if "." in kind else f"sentence_transformers.models.{kind}"}
            )
            write(folder / path / "config.json", settings)
            if weights:
                save_weights(weights, folder / path / "model.safetensors")
        files = {"modules": modules, "sentence_bert_config": TRANSFORMER} | files
    for name, settings in files.items():
        write(folder / f"{name}.json", settings)
    return folder


def states(text, table=TABLE):
    rows = table[[WORDS.index(word) for word in f"[CLS] {text} [SEP]".split()]].astype(float)
    return rows.cumsum(axis=0) + rows.sum(axis=0) / 2


def unit(vector):
    return vector / np.linalg.norm(vector)


def check(folder, expected, text=TEXT):
    assert_allclose(load_model(str(folder), download=False).embed([text], 1)[0], unit(expected), atol=1e-5)


S = states(TEXT)
MEAN = S.mean(axis=0)


@pytest.mark.parametrize(
    ("mode", "flag", "expected"),
    [
        ("cls", "cls_token", S[0]),
        ("max", "max_tokens", S.max(axis=0)),
        ("mean", "mean_tokens", MEAN),
        ("weightedmean", "weightedmean_tokens", np.arange(1, 8) @ S),
        ("lasttoken", "lasttoken", S[-1]),
        (["cls", "mean_sqrt_len_tokens"], "mean_sqrt_len_tokens cls_token", np.r_[S[0], MEAN * 7**0.5]),
    ],
)
def test_pooling_in_both_spellings(tmp_path, mode, flag, expected):
    check(build(tmp_path / "new", {"pooling_mode": mode, "include_prompt": True}), expected)
    flags = {"pooling_mode_mean_tokens": False} | {f"pooling_mode_{name}": True for name in flag.split()}
    check(build(tmp_path / "old", flags), expected)


@pytest.mark.parametrize(
    ("files", "length"),
    [
        ({"tokenizer_config": {"model_max_length": 384}}, 384),
        (
            {"tokenizer_config": {"model_max_length": 512}, "sentence_bert_config": {"max_seq_length": 128}},
            128,
        ),
        ({"tokenizer_config": {"model_max_length": 10**30}, "config": {"max_position_embeddings": 64}}, 64),
        ({"tokenizer_config": {"model_max_length": 8192}}, 512),
        ({"tokenizer_config": {"model_max_length": 512}, "pooling": None}, 256),
    ],
)
def test_a_text_is_cut_only_past_the_length(tmp_path, files, length):
    folder = build(tmp_path, **{"pooling": {"pooling_mode": "mean"}} | files)
    words = np.random.default_rng(1).choice(WORDS[3:], length).tolist()
    fitting, first, second = (" ".join(w) for w in (words[2:], words[: length // 2], words[length // 2 :]))
    check(folder, states(fitting).mean(axis=0), fitting)
    check(folder, sum(unit(states(half).mean(axis=0)) for half in (first, second)), f"{first} {second}")


def dense(weight, activation, bias=None, residual=None, **settings):
    weights = {"linear.weight": weight, "linear.bias": bias, "residual.weight": residual}
    settings["activation_function"] = f"torch.nn.modules.activation.{activation}"
    return "Dense", settings, {name: array for name, array in weights.items() if array is not None}


NORMALIZE = ("Normalize", {}, None)
PROJECTED = NARROW @ MEAN


@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        ([dense(SQUARE, "Tanh", BIAS), NORMALIZE], np.tanh(SQUARE @ MEAN + BIAS)),
        ([NORMALIZE, dense(SQUARE, "Identity", BIAS)], SQUARE @ unit(MEAN) + BIAS),
        ([dense(SQUARE, "ReLU"), dense(NARROW, "Identity")], NARROW @ (SQUARE @ MEAN).clip(0)),
        ([dense(NARROW, "GELU")], np.array([x * (1 + math.erf(x / 2**0.5)) for x in PROJECTED])),
        ([dense(SQUARE, "Tanh", use_residual=True)], np.tanh(SQUARE @ MEAN) + MEAN),
        ([dense(NARROW, "Tanh", residual=-NARROW, use_residual=True)], np.tanh(PROJECTED) - PROJECTED),
        (
            [("Dropout", {}, None), ("LayerNorm", {}, {"norm.weight": SQUARE[0], "norm.bias": BIAS})],
            (MEAN - MEAN.mean()) / MEAN.std() * SQUARE[0] + BIAS,
        ),
    ],
)
def test_later_modules_run_in_order(tmp_path, layers, expected):
    check(build(tmp_path, {"pooling_mode": "mean"}, layers), expected)


def test_a_graph_that_pools_holds_the_later_modules(tmp_path):
    check(build(tmp_path, {"pooling_mode": "cls"}, [dense(SQUARE, "Tanh")], pooled=True), S.min(axis=0))


def test_the_default_prompt_opens_every_window(tmp_path):
    prompted, files = states(f"query : {TEXT}"), {"config_sentence_transformers": PROMPTS}
    check(build(tmp_path / "a", {"pooling_mode": "mean"}, **files), prompted.mean(axis=0))
    pooling = {"pooling_mode": "weightedmean", "include_prompt": False}
    check(build(tmp_path / "b", pooling, **files), np.arange(4, 10) @ prompted[3:])
    short = build(tmp_path / "c", {"pooling_mode": "cls"}, tokenizer_config={"model_max_length": 7}, **files)
    check(short, unit(states("query : red fox is")[0]) + unit(states("query : a fox")[0]))
    assert fit_points(["", "▁ zebra", "fox"], Embedding(short)).blank.tolist() == [True, True, False]
    unused = PROMPTS | {"default_prompt_name": None}
    check(build(tmp_path / "d", {"pooling_mode": "mean"}, config_sentence_transformers=unused), MEAN)


def test_other_settings(tmp_path):
    mean = {"pooling_mode": "mean"}
    check(build(tmp_path / "a", mean, config_sentence_transformers={"truncate_dim": 3}), MEAN[:3])
    lower = build(tmp_path / "b", mean, sentence_bert_config={"do_lower_case": True})
    check(lower, states("rain").mean(axis=0), "Rain")
    check(build(tmp_path / "c", config={"architectures": ["Qwen3ForCausalLM"]}), S[-1])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"pooling": {"pooling_mode": "median"}}, "median"),
        ({"pooling": {}}, "Pooling module has no config"),
        ({"layers": [("Router", {}, None)]}, "Router"),
        ({"layers": [("custom.Dense", {}, None)]}, "custom.Dense"),
        ({"layers": [("Dense", {}, None)]}, "2_Dense has no model.safetensors"),
        ({"layers": [dense(SQUARE, "Mish")]}, "Mish"),
        ({"layers": [dense(SQUARE, "Tanh", module_input_name="token_embeddings")]}, "token_embeddings"),
        (
            {"modules": [{"path": "", "type": "sentence_transformers.models.StaticEmbedding"}]},
            "StaticEmbedding",
        ),
        ({"config_sentence_transformers": {"model_type": "SparseEncoder"}}, "SparseEncoder"),
        ({"sentence_bert_config": {"transformer_task": "fill-mask"}}, "fill-mask"),
        ({"sentence_bert_config": {"modality_config": {"text": {}, "message": {}}}}, "chat template"),
        (
            {"pooling": {"include_prompt": False}, "pooled": True, "config_sentence_transformers": PROMPTS},
            "include_prompt",
        ),
    ],
)
def test_what_cannot_be_followed_is_refused_by_name(tmp_path, settings, cause):
    folder = build(tmp_path / "odd-model", **{"pooling": {"pooling_mode": "mean"}} | settings)
    with pytest.raises(tk.InputError, match=f"odd-model.*{cause}"):
        fit_points([TEXT], Embedding(folder))


def test_vectors_from_format_1_are_made_as_they_were(tmp_path):
    folder = build(
        tmp_path, {"pooling_mode": "cls"}, [dense(NARROW, "Tanh")], config_sentence_transformers=PROMPTS
    )
    probe = states("[UNK] [UNK] is [UNK] [UNK] [UNK] [UNK] [UNK] [UNK] [UNK] rain [UNK]").mean(axis=0)
    vectors = embedding.SentenceVectors(str(folder), 1, unit(probe), full_config=False)
    assert_allclose(vectors.transform([TEXT]).toarray()[0], unit(MEAN), atol=1e-5)


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Puts a commit in an empty Hugging Face cache, as the newest. Downloads are recorded, and fail."""

    def publish(name, commit, absent=(), **settings):
        root = tmp_path / f"models--{name.replace('/', '--')}"
        folder = build(root / "snapshots" / commit, **settings)
        (root / "refs").mkdir(exist_ok=True)
        (root / "refs" / "main").write_text(commit)
        listings[commit] = [*(str(path.relative_to(folder)) for path in folder.rglob("*.*")), *absent]
        return folder

    def listing(name, revision):
        return [hub.RepoFile(path=path, size=1, oid="") for path in listings[revision]]

    def download(name, revision, **_):
        publish.downloads.append((name, revision))
        raise OSError("no network")

    listings, publish.downloads = {}, []
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(hub, "get_cached_repo_tree", listing)
    monkeypatch.setattr(hub, "snapshot_download", download)
    return publish


def test_a_saved_model_loads_the_revision_that_it_used(publish, tmp_path):
    first, texts = publish("some/model", "a" * 40), ["red fox", "rain"]
    model = tk.KNNClassifier(n_neighbors=1, measure=Embedding("some/model")).fit(texts, ["x", "y"])
    tk.save(model, tmp_path / "model")
    before = model.space_.encode([TEXT]).features.toarray()
    publish("some/model", "b" * 40, table=TABLE[::-1].copy())
    assert_array_equal(tk.load(tmp_path / "model").space_.encode([TEXT]).features.toarray(), before)
    assert fit_points(texts, Embedding("some/model")).space.representation.revision == "b" * 40
    assert Embedding(f"some/model@{'a' * 40}").download() == first
    (first / "model.onnx").unlink()
    with pytest.raises(tk.InputError, match=rf"Embedding\('some/model@{'a' * 40}'\)\.download"):
        tk.load(tmp_path / "model").predict([TEXT])
    assert not publish.downloads


def test_settings_that_the_cache_lacks_are_fetched_before_fitting(publish):
    publish("some/model", "a" * 40, absent=["modules.json"])
    with pytest.raises(tk.InputError, match="downloading it failed"):
        fit_points([TEXT], Embedding("some/model"))
    assert publish.downloads == [("some/model", "a" * 40)]


ENGLISH = ["the parcel is late and we have not had a reply", "I was charged twice for it at the café"]


@pytest.mark.parametrize(
    ("texts", "is_english"),
    [
        (ENGLISH * 5, True),
        (["printer jam", "vpn down", "12345", "", "🙂"], True),
        ([], True),
        ([*ENGLISH * 20, "申请退款"], True),
        ([*ENGLISH * 2, "申请退款"], False),
        (["لم يصل الطلب إلى المنزل", "أريد استرداد المبلغ من المتجر"], False),
        (["ขอคืนเงิน", "พัสดุยังไม่มา"], False),
        (
            ["Das Paket ist nicht da und ich habe keine Antwort", "Wir sind mit der Ware nicht zufrieden"],
            False,
        ),
    ],
)
def test_the_default_model_follows_the_language(texts, is_english):
    expected = embedding.ENGLISH_MODEL if is_english else embedding.MULTILINGUAL_MODEL
    assert embedding.default_model(texts) == expected


def test_every_way_to_ask_gets_the_multilingual_default(publish, tmp_path):
    publish(embedding.MULTILINGUAL_MODEL, "c" * 40)
    rng = np.random.default_rng(0)
    letters = list("بتثجحخدذرزسشصضطظعغفقكلمن")
    labels = ["طلب", "退款"] * 10
    texts = [" ".join([label, *("".join(rng.choice(letters, 5)) for _ in range(4))]) for label in labels]
    assert fit_points(texts, Embedding()).space.representation.model == embedding.MULTILINGUAL_MODEL
    assert len(set(tk.AutoClusterer(2, embed=True).fit(texts).labels_)) == 2
    (tmp_path / "a.csv").write_text("\n".join(["text,label", *map("{},{}".format, texts, labels)]), "utf-8")
    arguments = ["train", str(tmp_path / "a.csv"), "--embed", "--effort", "fast", "-o", str(tmp_path / "m")]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    assert not publish.downloads  # the English model is not in this cache


def test_telemetry_is_off_before_the_libraries_are_imported(tmp_path):
    program = f"""
import os, sys
seen = {{}}
class Watch:
    def find_spec(name, *_):
        if name in ("onnxruntime.capi", "huggingface_hub.constants"):
            seen[name] = os.environ.get("ORT_DISABLE_TELEMETRY"), os.environ.get("HF_HUB_DISABLE_TELEMETRY")
            assert seen[name] == ("1", "1")
sys.meta_path.insert(0, Watch)
from textkin.text.onnx_model import load_model
load_model({str(build(tmp_path))!r}, download=False)
assert "onnxruntime.capi" in seen
"""
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)


def test_telemetry_is_turned_off_in_libraries_that_were_imported_first(tmp_path, monkeypatch):
    load_model(str(build(tmp_path)), download=False)
    calls = []
    monkeypatch.setattr(sys.modules["onnxruntime"], "disable_telemetry_events", lambda: calls.append(1))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    load_model(str(tmp_path), download=False)
    assert calls and constants.HF_HUB_DISABLE_TELEMETRY

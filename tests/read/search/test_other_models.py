"""Models other than the default: tiny graphs made here, and the default model in disguise."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from support import put, texts

from goncho_md import Memory, ModelError
from goncho_md.index import hub, scale
from goncho_md.index.encoder import Encoder, LocalEmbedder, Reranker
from goncho_md.index.hub import Prefixes, documented_prefixes
from goncho_md.index.scale import PROBES
from goncho_md.index.vectors import Likeness, Matrix
from goncho_md.vault.settings import LocalSettings

DEFAULT = LocalSettings().semantic_model
FACTS = ["Our physician recommends a daily walk.", "Invoices are sent monthly.", "The puppy sleeps in the kitchen."]
TABLE = np.random.default_rng(0).standard_normal((30522, 4)).astype(np.float32)
STATES = TABLE[[101, 7592, 2088, 102]]  # of "hello world"


@pytest.fixture
def default_files():
    if not hub.locate(DEFAULT, hub.EMBEDDER_FILES):
        hub.fetch(DEFAULT, hub.EMBEDDER_FILES)
    return hub.locate(DEFAULT, hub.EMBEDDER_FILES)


@pytest.fixture
def tiny(tmp_path, default_files):
    """Makes a folder whose graph looks each token up in `TABLE`, which is external data."""

    def make(files=None, inputs=None, pooled=None):
        folder = tmp_path / "tiny"
        for name, content in {"config.json": {"model_type": "roberta"}, **(files or {})}.items():
            put(folder, name, json.dumps(content))
        shutil.copy(default_files[1], folder / "tokenizer.json")
        nodes = [helper.make_node("Gather", ["table", "input_ids"], ["states"])]
        if pooled:
            nodes.append(helper.make_node("ReduceMin", ["states"], [pooled], axes=[1], keepdims=0))
        taken = [helper.make_tensor_value_info("input_ids", TensorProto.INT32, [1, None])]
        taken += [helper.make_tensor_value_info(name, *kind) for name, kind in (inputs or {}).items()]
        given = [helper.make_tensor_value_info(node.output[0], TensorProto.FLOAT, None) for node in nodes]
        graph = helper.make_graph(nodes, "tiny", taken, given, [numpy_helper.from_array(TABLE, "table")])
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=9)
        onnx.save(model, folder / "model.onnx", save_as_external_data=True, location="weights.bin")
        return folder

    return make


def loaded(model):
    return LocalEmbedder(str(model), hub.locate(str(model), hub.EMBEDDER_FILES))


def configure(**semantic):
    lines = [f"{key} = {json.dumps(str(value))}" for key, value in semantic.items()]
    put(os.environ["GONCHO_CONFIG_DIR"], "config.toml", "\n".join(["[semantic]", *lines]))


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({}, STATES.mean(axis=0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, STATES[0]),
        ({"pooling_mode": "lasttoken"}, STATES[-1]),
        ({"pooling_mode_weightedmean_tokens": True}, np.array([1, 2, 3, 4]) @ STATES / 10),
        ({"pooling_mode": ["max", "mean_sqrt_len_tokens"]}, [*STATES.max(axis=0), *STATES.sum(axis=0) / 2]),
        ({"include_prompt": False}, STATES[2:].mean(axis=0)),
    ],
)
def test_pooling_is_the_models_own(tiny, config, expected):
    files = {
        "modules.json": [{"path": "pool", "type": "sentence_transformers.models.Pooling"}],
        "pool/config.json": config,
        "config_sentence_transformers.json": {"prompts": {"query": "hello "}},
    }
    assert loaded(tiny(files)).embed(["hello world"])[0] == pytest.approx(expected, abs=1e-5)


def test_vectors_are_cached_by_pooling_and_the_default_models_keep_their_name(tiny, default_files):
    folder = tiny()
    before = loaded(folder).name
    put(folder, "1_Pooling/config.json", '{"pooling_mode": "cls"}')
    assert loaded(folder).name != before
    assert loaded(DEFAULT).name == f"{DEFAULT}/model_quantized.onnx/{default_files[0].stat().st_size}"


@pytest.mark.parametrize("config", ['{"pooling_mode": "median"}', "[1]", "{"])
def test_a_configuration_that_cannot_be_followed_is_an_error(tiny, config):
    folder = tiny()
    put(folder, "1_Pooling/config.json", config)
    with pytest.raises(ModelError, match="configuration"):
        loaded(folder)


def test_a_graph_gets_the_inputs_that_it_takes_and_may_pool_by_itself(tiny):
    inputs = {
        "position_ids": (TensorProto.INT64, [1, None]),
        "attention_mask": (TensorProto.FLOAT, [1, None]),
        "past_key_values.0.key": (TensorProto.FLOAT, [1, 2, None, 8]),
    }
    embedder = loaded(tiny(inputs=inputs, pooled="sentence_embedding"))
    assert embedder.embed(["hello world"])[0] == pytest.approx(STATES.min(axis=0))


def test_an_unknown_input_is_named(tiny):
    with pytest.raises(ModelError, match="task_id"):
        loaded(tiny(inputs={"task_id": (TensorProto.INT64, [1])})).embed(["a"])


def test_a_reranker_that_is_not_bert_runs_from_its_graph(tiny):
    folder = tiny({"model.safetensors": "not for us"}, pooled="logits")
    reranker = Reranker(str(folder), hub.locate(str(folder), hub.RERANKER_FILES))
    assert reranker.score("hello", ["world"]) == pytest.approx([STATES.min(axis=0)[-1]])


def test_a_download_brings_the_recipe_and_external_data(tiny, vault, tmp_path, monkeypatch):
    published = tiny({"1_Pooling/config.json": {"pooling_mode": "cls"}})
    stored = tmp_path / "hub" / "models--made--up"

    def hf_hub_download(model, name, revision):
        """As the client lays its cache out: each file is a link to a blob."""
        blob = put(stored, f"blobs/{name.replace('/', '-')}-blob", (published / name).read_bytes())
        put(stored, "refs/main", "abc")
        link = put(stored, f"snapshots/abc/{name}", blob.read_bytes())
        if os.name != "nt":
            link.unlink()
            link.symlink_to(os.path.relpath(blob, link.parent))
        return link

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(stored.parent))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", hf_hub_download)
    configure(model="made/up")
    with Memory.open(vault, create=True, retrieval="hybrid") as memory:
        assert not memory.sync().problems
    assert loaded("made/up").embed(["hello world"])[0] == pytest.approx(STATES[0])


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ({}, ["set: Figs.", "ask: figs"]),
        ({"prompts": {"query": "q: ", "document": "", "passage": "p: "}}, ["p: Figs.", "q: figs"]),
        ({"prompts": {"any": "a: "}, "default_prompt_name": "any"}, ["a: Figs.", "a: figs"]),
    ],
)
def test_prefixes_come_from_the_model_or_else_the_settings(tiny, vault, monkeypatch, own, expected):
    configure(model=tiny({"config_sentence_transformers.json": own}), query_prefix="ask: ", passage_prefix="set: ")
    seen = []
    monkeypatch.setattr(LocalEmbedder, "embed", lambda _, texts: seen.extend(texts) or [[1, 0]] * len(texts))
    with Memory.open(vault, create=True, retrieval="hybrid") as memory:
        memory.remember("Figs.")
        memory.search("figs")
    assert seen == expected


def test_e5s_prefixes_are_known():
    for name in ("intfloat/e5-small-v2", "Xenova/multilingual-e5-base", "/models/e5-large/", "jeffh/e5-large:f16"):
        assert documented_prefixes(name) == ("query: ", "passage: ")
    for name in (DEFAULT, "intfloat/multilingual-e5-large-instruct", "/e5-small/other"):
        assert documented_prefixes(name) == ("", "")


class Crowded:
    """The default model, with every cosine squeezed to between 0.7 and 1."""

    name = "crowded"

    def __init__(self):
        self.encoder = Encoder(loaded(DEFAULT), Prefixes())
        self.probed = 0
        self.error = None

    def embed(self, texts):
        if PROBES[0][0] in texts:
            self.probed += 1
            if self.error:
                raise self.error
        return [[*vector, 1.6] for vector in self.encoder.passages(texts)]


def opened(vault, embedder):
    for number, text in enumerate(FACTS):
        put(vault, f"profiles/default/{number}.md", text)
    return Memory.open(vault, create=True, retrieval="hybrid", embedder=embedder)


@pytest.mark.usefixtures("default_files")
def test_abstention_calibrates_itself_once(vault):
    embedder = Crowded()
    for _ in range(2):
        with opened(vault, embedder) as memory:
            assert texts(memory.search("what did the doctor say about exercise")) == FACTS[:1]
            assert not memory.search("how do I compile a Haskell monad transformer")
            assert memory.context("how do I compile a Haskell monad transformer").abstained
    assert embedder.probed == 1


@pytest.mark.usefixtures("default_files")
def test_a_failed_calibration_is_reported_and_tried_again(vault):
    embedder = Crowded()
    embedder.error = TimeoutError()
    with opened(vault, embedder) as memory:
        trace = memory.recall("Haskell monads")
        assert (trace.retrieval, len(trace.hits)) == ("hybrid", 3)
        assert "not calibrated" in trace.warnings[0].message
        embedder.error = None
        trace = memory.recall("Haskell monads")
        assert (trace.hits, trace.warnings) == ((), ())


@pytest.mark.parametrize("other", [lambda text: [0] * 63 + [1], {}.__getitem__], ids=["constant", "raises"])
def test_a_toy_keeps_its_own_cosines(vault, other):
    class Toy:
        name = "toy"

        def embed(self, texts):
            known = {"dog": 0, "2: " + FACTS[2]: 0, "1: " + FACTS[1]: 1, "0: " + FACTS[0]: 2}
            return [np.eye(64)[known[text]] if text in known else other(text) for text in texts]

    with opened(vault, Toy()) as memory:
        trace = memory.recall("dog")
    assert (texts(trace.hits), trace.warnings) == (FACTS[2:], ())


@pytest.mark.usefixtures("default_files")
def test_the_default_models_marks_are_as_recorded():
    questions, statements, _ = scale.embed_probes(Encoder(loaded(DEFAULT), Prefixes()))
    assert scale.marks(questions @ statements.T) == pytest.approx(scale.QUERY_MARKS, abs=0.01)
    assert scale.marks(statements @ statements.T) == pytest.approx(scale.PASSAGE_MARKS, abs=0.01)


def test_a_byte_a_dimension_keeps_the_cosines():
    vectors = np.random.default_rng(1).standard_normal((700, 384)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    numbers = list(range(2100, 0, -3))
    matrix = Matrix()
    matrix.add(numbers[:300], vectors[:300])
    early = Likeness(matrix, vectors[0], scale.Scale())
    matrix.add(numbers[300:], vectors[300:])
    likeness = Likeness(matrix, vectors[600], scale.Scale())
    assert [likeness.of(number) for number in numbers] == pytest.approx(vectors @ vectors[600], abs=0.002)
    assert likeness.best(1) == [numbers[600]]
    assert (likeness.of(1), likeness.of(9999), early.of(numbers[300])) == (None, None, None)
    assert sum(block.nbytes for block in matrix._blocks) == 768 * 384


def test_a_default_model_comes_at_its_pinned_commit_and_is_found_where_the_client_put_it(tmp_path, monkeypatch):
    stored = tmp_path / "older place" / f"models--{DEFAULT.replace('/', '--')}"
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download", lambda _, name, revision: put(stored, f"snapshots/{revision}/{name}", "{}")
    )
    hub.fetch(DEFAULT, hub.EMBEDDER_FILES)
    for name in ("model.onnx", "tokenizer.json", "config.json"):
        put(stored, f"snapshots/newer/{name}", "{}")
    put(stored, "refs/main", "newer")
    monkeypatch.delenv("HF_HUB_CACHE", raising=False)
    monkeypatch.setenv("HUGGINGFACE_HUB_CACHE", str(stored.parent))
    look = f"from goncho_md.index.hub import *; print(locate({DEFAULT!r}, EMBEDDER_FILES)[2].parent.name)"
    assert subprocess.check_output([sys.executable, "-c", look], text=True).strip() == hub.REVISIONS[DEFAULT]

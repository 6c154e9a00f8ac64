import contextlib
import importlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import filelock
import jax
import jaxlib
import numpy as np
import pytest
import safetensors.numpy
import tokenizers
from hypothesis import settings

import jsc_jax
import pesn_jax
from phrasewise_core.data import catalogue
from phrasewise_core.nn import devices

ROOT = Path(__file__).parent.parent
PACKAGES = {"jsc": "jsc_jax", "pesn": "pesn_jax", "phrasewise": "phrasewise"}
SMALL = {
    "jsc": {"rounds": 2, "beam": 4, "top": 3, "classifier.cost": 0.1},
    "pesn": {"epochs": 3, "model.size": 16, "optimiser.learning_rate": 0.01},
}

# Compiling is most of the suite's time, and XLA's older code generator, which jaxlib has before 0.11, halves it.
if jaxlib.version.__version_info__ < (0, 11):
    os.environ.setdefault("XLA_FLAGS", "--xla_cpu_use_fusion_emitters=false")

# Parallel workers fill the cores already, so XLA's own threads would only wait for each other.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("PJRT_NPROC", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def _shared(tmp_path_factory):
    """A folder that all parallel workers of this test run see."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session", autouse=True)
def _isolated(_shared, tmp_path_factory):
    """Nothing reaches the user's cache, child processes import this checkout, and compiling is quick."""
    os.environ["PHRASEWISE_CACHE"] = str(_shared / "cache")
    os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
    jax.config.update("jax_disable_most_optimizations", True)
    devices.start("auto", catalogue.cache_dir() / "xla")
    # Children see no PyTorch, as after a plain install. tensorboardX would spend seconds in each importing it.
    hidden = tmp_path_factory.mktemp("hidden")
    (hidden / "torch.py").write_text("raise ImportError('hidden from the tests')")
    os.environ["PYTHONPATH"] = os.pathsep.join([str(ROOT), str(hidden)])
    os.environ.setdefault("PHRASEWISE_DATA", str(ROOT.parent / "shared" / "data"))


@pytest.fixture(autouse=True)
def _own_registries():
    """The parts that a test registers are forgotten after it."""
    registries = [jsc_jax.ENCODERS, jsc_jax.SEGMENTERS, jsc_jax.FEATURES, pesn_jax.COMPOSERS, pesn_jax.MERGES]
    with contextlib.ExitStack() as stack:
        for registry in registries:
            stack.enter_context(mock.patch.dict(registry))
        yield


@pytest.fixture
def optimised():
    """Turns the compiler's optimisations back on, for a test that spends longer running its programs than compiling."""
    jax.config.update("jax_disable_most_optimizations", False)
    yield
    jax.config.update("jax_disable_most_optimizations", True)


@pytest.fixture(scope="session")
def real_data():
    if not (catalogue.data_dir() / "sst").is_dir() or not (catalogue.data_dir() / "semeval2013").is_dir():
        pytest.skip("the real data is not in PHRASEWISE_DATA")
    return catalogue.data_dir()


@pytest.fixture(params=["jsc", "pesn"])
def program(request):
    """Each of the two programs, with the flags of a small run."""
    name = request.param
    return SimpleNamespace(
        name=name,
        package={"jsc": jsc_jax, "pesn": pesn_jax}[name],
        small=SMALL[name],
        flags=[f"--config.{key}={value}" for key, value in SMALL[name].items()],
        steps={"jsc": "rounds", "pesn": "epochs"}[name],
        command=[sys.executable, "-m", f"{name}_jax"],
    )


@pytest.fixture(scope="session")
def trained(_shared):
    """`trained(name)` is the workdir of a small run on the sample. Copy it before you change it."""
    folder = _shared / "trained"
    folder.mkdir(exist_ok=True)

    def get(name):
        package = {"jsc": jsc_jax, "pesn": pesn_jax}[name]
        with filelock.FileLock(folder / f"{name}.lock"):
            if not (folder / name / "results.json").exists():
                package.train_and_evaluate(package.get_config("", SMALL[name]), folder / name)
        return folder / name

    return get


@pytest.fixture
def run(capsys):
    """`run(name, *words)` runs a command line of `jsc`, `pesn` or `phrasewise` in this process."""

    def call(name, *words):
        cli = importlib.import_module(f"{PACKAGES[name]}.cli")
        capsys.readouterr()
        status = cli.main([str(word) for word in words])
        return subprocess.CompletedProcess(words, status, *capsys.readouterr())

    return call


@pytest.fixture
def ctrl_c_heard():
    """A shell's background job ignores SIGINT, and so would the tests and their children if started as one."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.fixture(scope="session")
def small_bert(tmp_path_factory):
    """The folder of a random BERT with two layers that spells words by their letters, and has 32 positions."""
    folder, random = tmp_path_factory.mktemp("small-bert"), np.random.default_rng(0)
    letters = "abcdefghijklmnopqrstuvwxyz"
    pieces = ["[UNK]", "[CLS]", "[SEP]", *letters, *(f"##{letter}" for letter in letters)]
    tokenizers.BertWordPieceTokenizer({piece: n for n, piece in enumerate(pieces)}).save(str(folder / "tokenizer.json"))
    tables = {"word": len(pieces), "position": 32, "token_type": 1}
    weights = {f"embeddings.{name}_embeddings.weight": random.normal(size=(rows, 8)) for name, rows in tables.items()}
    dense = [f"attention.self.{name}" for name in ("query", "key", "value")]
    dense += ["attention.output.dense", "intermediate.dense", "output.dense"]
    for name in (f"encoder.layer.{layer}.{part}" for layer in range(2) for part in dense):
        weights |= {f"{name}.weight": random.normal(0, 0.3, (8, 8)), f"{name}.bias": np.zeros(8)}
    norms = [f"encoder.layer.{layer}.{part}" for layer in range(2) for part in ("attention.output", "output")]
    for name in ["embeddings", *norms]:
        weights |= {f"{name}.LayerNorm.weight": np.ones(8), f"{name}.LayerNorm.bias": np.zeros(8)}
    safetensors.numpy.save_file(
        {key: np.float32(value) for key, value in weights.items()}, folder / "model.safetensors"
    )
    settings = {"model_type": "bert", "hidden_act": "gelu", "num_hidden_layers": 2, "num_attention_heads": 2}
    (folder / "config.json").write_text(json.dumps(settings))
    return folder

import json
import re
import shutil
import subprocess
import sys
import types
import zipfile
from pathlib import Path

import pytest

import jsc_jax
import pesn_jax
from jsc_jax import config as jsc_config
from pesn_jax import config as pesn_config
from phrasewise_core.data import datasets
from phrasewise_core.io import storage
from phrasewise_core.runs import configuration, sweep

ROOT = Path(__file__).parents[2]
MODULES = {"jsc": jsc_config, "pesn": pesn_config}


def test_the_notebook_trains_and_draws_both_models(tmp_path, monkeypatch):
    drawn = []
    display = types.SimpleNamespace(display=lambda *results: drawn.extend(each._repr_html_() for each in results))
    monkeypatch.setitem(sys.modules, "IPython.display", display)
    monkeypatch.chdir(tmp_path)
    names = {}
    for cell in json.loads((ROOT / "launch/colab.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert len(drawn) == 8 and all("<section>" in page for page in drawn)
    assert names["jsc"]["dev"]["macro_f1"] > 0.7


PAGES = [path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in path.read_text()]


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_the_examples_in_the_docs_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(datasets.SAMPLE / "texts.tsv", "my.tsv")
    names = {"__name__": "__main__"}
    for example in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
        exec(example, names)


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("configs/*/*.py")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_every_config_and_setting_is_valid(path, tmp_path):
    module = MODULES[path.parent.name]
    base, defined = module.get_config(path.stem), configuration.read_config_file(path.stem, module.PACKAGE)
    configs = [job.config for job in sweep.plan(defined, base, {}, tmp_path)] if "get_sweep" in defined else [base]
    assert all(module.complete(config).data.train != "sample" for config in configs)


@pytest.mark.parametrize("name", MODULES)
def test_the_docs_name_every_config_key(name):
    page = (ROOT / "docs/config.md").read_text()
    assert [key for key in configuration.flatten(MODULES[name].get_config()) if f"`{key}`" not in page] == []


def test_the_bundle_is_small_and_holds_nothing_restricted():
    assert sum(path.stat().st_size for path in storage.BUNDLED.rglob("*")) < 30e6
    jsc, pesn = jsc_jax.load(), pesn_jax.load()
    assert not [credit for credit in jsc.resources + pesn.resources if re.search("nrc|mpqa|liu|clusters", credit.name)]
    known, encoder = jsc.pipeline.knowledge, pesn.encoder
    tables = [
        *known.vectors,
        *known.lexicons,
        *(each.table for each in [*encoder.word_sources, *encoder.prior_sources]),
    ]
    assert not [word for table in tables for word in table.index.words if re.search(r"@\w\w|https?:|www\.", word)]


def test_the_wheel_works_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path)
    script = """
import os, jsc_jax, pesn_jax
for package in (jsc_jax, pesn_jax):
    assert package.__file__.startswith(os.getcwd())
    print(package.get_config("paper").data.test, len(package.load().predict("ok")[0]._repr_html_()) > 0)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["semeval2013:test", "True", "sst:test", "True"], done.stderr
    assert {path.name for path in tmp_path.glob("*/py.typed")} == {"py.typed"}


def test_the_benchmark_marks_a_peer_that_it_cannot_run():
    from launch.benchmark import __main__ as benchmark

    assert "--corenlp" in benchmark._measure(benchmark.tree_work.corenlp_epoch, types.SimpleNamespace(corenlp=""))

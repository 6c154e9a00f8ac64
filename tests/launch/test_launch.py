import json
import os
import re
import shlex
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
from phrasewise_core.data import catalogue
from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.nn import devices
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
    result, report, *others = drawn
    assert all(phrase.text in result for phrase in names["result"].key_phrases) and names["result"].key_phrases
    assert "battery" in names["report"].to_dict()["complaints"][0]["topic"].lower() and "battery" in report.lower()
    assert len(others) == 8 and all("<section>" in page for page in others)
    assert min(names[run]["dev"]["macro_f1"] for run in ("jsc", "by_word")) > 0.7
    assert names["losses"][-1] < names["losses"][0]


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("configs/*/*.py")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_every_config_and_setting_is_valid(path, tmp_path):
    module = MODULES[path.parent.name]
    base, defined = module.get_config(path.stem), configuration.read_config_file(path.stem, module.PACKAGE)
    settings = {"": base}
    if "get_sweep" in defined:
        settings = {job.setting: job.config for job in reversed(sweep.plan(defined, base, {}, tmp_path))}
    baselines = defined.get("BASELINES", {})
    assert {*baselines, *baselines.values(), *defined.get("PAPER", {})} <= set(settings)
    completed = {name: configuration.flatten(module.complete(config)) for name, config in settings.items()}
    for name, config in completed.items():
        baseline = baselines.get(name, list(completed)[-1])
        assert name == baseline or config != completed[baseline], f"{name} changes nothing"
        if name or config["data.test"]:  # A recipe that scores nothing may leave its data to the command line.
            assert config["data.train"] not in ("sample", config["data.test"])
        for data in filter(None, "+".join(config[f"data.{split}"] for split in ("train", "dev", "test")).split("+")):
            assert data.split(":")[0] in ("sample", *catalogue.sources()) or "/" in data, name


@pytest.mark.parametrize("name", MODULES)
def test_the_docs_name_every_config_key(name):
    others = set(MODULES) - {name}
    pages = "".join(page.read_text() for page in ROOT.glob("docs/*.md") if page.stem not in others)
    keys = [key for key in configuration.flatten(MODULES[name].get_config()) if not key.startswith("options.")]
    assert [key for key in keys if f"`{key}`" not in pages] == []


@pytest.mark.parametrize("command", ["train", "sweep"])
@pytest.mark.parametrize(("script", "first", "launcher"), [("slurm", [], "srun"), ("tpu_slice", ["a", "b"], "gcloud")])
def test_the_launch_scripts_pass_on_flags_that_the_command_takes(
    script, first, launcher, command, run, tmp_path, monkeypatch
):
    (tmp_path / launcher).write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (tmp_path / launcher).chmod(0o755)
    given = ["pesn-jax", command, "--config=table1", "--workdir=/shared/my run"]
    path = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    words = subprocess.check_output([ROOT / f"launch/{script}.sh", *first, *given], env=path, text=True).splitlines()
    words = shlex.split(words[-1].removeprefix("--command=")) if launcher == "gcloud" else words
    assert words[:4] == given and ("--config.data_parallel=true" in words) == (command == "train")

    def start(platform, cache, coordinator, *_):
        raise UserError(f"would join {coordinator}")

    monkeypatch.setattr(devices, "start", start)
    assert "would join auto" in run("pesn", *words[1:]).stderr


def test_the_bundle_is_small_and_holds_nothing_restricted():
    assert sum(path.stat().st_size for path in storage.BUNDLED.rglob("*")) < 44e6
    jsc, pesn = jsc_jax.load(), pesn_jax.load()
    assert not [credit for credit in jsc.resources + pesn.resources if re.search("nrc|mpqa|liu|clusters", credit.name)]
    known, encoder = jsc.pipeline.tables, pesn.featuriser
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
    assert len(list(tmp_path.glob("*/py.typed"))) == 4 and next(tmp_path.glob("*.whl")).stat().st_size < 45e6
    notices = "".join(path.read_text() for path in tmp_path.glob("*.dist-info/licenses/**/*") if path.is_file())
    assert all(words in notices for words in ("all-MiniLM-L6-v2", "END OF TERMS AND CONDITIONS", "2016 C.J. Hutto"))


def test_the_benchmark_marks_a_peer_that_it_cannot_run():
    from launch.benchmark import __main__ as benchmark

    assert "--corenlp" in benchmark._measure(benchmark.tree_work.corenlp_epoch, types.SimpleNamespace(corenlp=""))

"""Training either JSC: the paper's, on a beam of candidates, or the exact one."""

from collections.abc import Sequence
from typing import Any

from ml_collections import ConfigDict

from jsc_jax.config import complete, is_exact
from phrasewise_core.data.examples import Examples
from phrasewise_core.errors import UserError
from phrasewise_core.io.files import PathLike


def train_and_evaluate(config: ConfigDict, workdir: PathLike) -> dict[str, Any]:
    """Trains a JSC, or resumes its run, and scores it on dev and test.

    Args:
      config: From `get_config`. Keys that it lacks take their defaults.
      workdir: The folder for the checkpoints, the logs and the model. `load` opens it afterwards.

    Returns:
      What the workdir's `results.json` holds.
    """
    if is_exact(config := complete(config)):
        from jsc_jax.exact.train import experiment, run

        return run.train_on(config, experiment.load_data(config), workdir)
    from jsc_jax.beam.train import experiment as beam_experiment
    from jsc_jax.beam.train import run as beam_run

    return beam_run.train_on(config, *beam_experiment.load_splits(config), workdir)


def train_on(
    config: ConfigDict, classes: tuple[str, ...], splits: dict[str, Examples], workdir: PathLike
) -> dict[str, Any]:
    """`train_and_evaluate` for a complete config, on splits that are already in memory."""
    if is_exact(config):
        from jsc_jax.exact.train import experiment, run
        from phrasewise_core.data.datasets import limited

        splits = splits | {"train": limited(splits["train"], config.data.limit, config.seed)}
        return run.train_on(config, experiment.RunData.of(classes, splits), workdir)
    from jsc_jax.beam.train import run as beam_run

    return beam_run.train_on(config, classes, splits, workdir)


def distill(config: ConfigDict, teacher: str, corpus: str, workdir: PathLike) -> dict[str, Any]:
    """Has a teacher label a corpus, and trains an exact JSC on its answers. Either step resumes.

    Args:
      config: The student's, such as `get_config("distill")`.
      teacher: Any model of ours, or the hub name or folder of a BERT or RoBERTa classifier.
      corpus: A file or a folder of texts, or a corpus's name.
      workdir: The run's folder.

    Returns:
      What `results.json` holds.
    """
    if not is_exact(config := complete(config)):
        raise UserError("A student is an exact JSC. Add --config.segmenter=exact, or use --config=student.")
    from jsc_jax.exact.train import distill as distilling
    from phrasewise.models import load  # The one import from above: only the front door can open a PESN teacher.

    return distilling.distill(config, teacher, corpus, workdir, load)


def tune(config: ConfigDict, workdir: PathLike) -> dict[str, Any]:
    """Tunes the exact JSC that `config.init` names, and returns its scores before and after."""
    if not is_exact({"init": config.init}):
        raise UserError("--init must name an exact JSC, such as english. Tune other models with jsc-jax or pesn-jax.")
    from jsc_jax.exact.train import tuning

    return tuning.tune(complete(config), workdir)


def train_each(configs: Sequence[ConfigDict], workdirs: Sequence[PathLike]) -> list[dict[str, Any]]:
    """Trains one run after another, for a sweep."""
    return [train_and_evaluate(config, workdir) for config, workdir in zip(configs, workdirs, strict=True)]

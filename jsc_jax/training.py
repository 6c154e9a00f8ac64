"""Training either kind of JSC: the paper's, on a beam of candidates, or the exact one."""

from collections.abc import Sequence
from typing import Any

from ml_collections import ConfigDict

from jsc_jax.config import complete, get_config
from jsc_jax.exact import config as settings
from jsc_jax.exact.model import KIND
from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.io.files import PathLike
from phrasewise_core.runs.configuration import flatten

_SHARED = ("seed", "init", "data", "rounds", "segmenter", "over_init")


def is_exact(config: ConfigDict) -> bool:
    """Whether a complete config trains the exact JSC. A key that only the other kind reads must have its default."""
    exact = config.segmenter != settings.BEAM
    exact |= bool(config.init) and storage.read_manifest(storage.locate(config.init))["kind"] == KIND
    default = flatten(get_config())
    for key, value in flatten(config).items():
        if (
            value != default.get(key, value)
            and not key.startswith(_SHARED)
            and key.startswith(settings.PREFIXES) != exact
        ):
            remedy = "Leave it out" if exact else "Add --config.segmenter=exact, or leave it out"
            raise UserError(f"config.{key} does nothing in {'the exact' if exact else 'the beam'} JSC. {remedy}.")
    return exact


def train_and_evaluate(config: ConfigDict, workdir: PathLike) -> dict[str, Any]:
    """Trains, or resumes, in `workdir`, and returns what `results.json` holds."""
    if is_exact(config := complete(config)):
        from jsc_jax.exact.train import experiment, run

        return run.train_on(config, experiment.load_data(config), workdir)
    from jsc_jax.beam.train import run as beam_run

    return beam_run.train_and_evaluate(config, workdir)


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

    return distilling.distill(config, teacher, corpus, workdir)


def tune(config: ConfigDict, workdir: PathLike) -> dict[str, Any]:
    """Tunes the exact JSC that `config.init` names, and returns its scores before and after."""
    if not config.init or storage.read_manifest(storage.locate(config.init))["kind"] != KIND:
        raise UserError("--init must name an exact JSC, such as english. Tune other models with jsc-jax or pesn-jax.")
    is_exact(config := complete(config))
    from jsc_jax.exact.train import tuning

    return tuning.tune(config, workdir)


def train_each(configs: Sequence[ConfigDict], workdirs: Sequence[PathLike]) -> list[dict[str, Any]]:
    """Trains one run after another, for a sweep."""
    return [train_and_evaluate(config, workdir) for config, workdir in zip(configs, workdirs, strict=True)]

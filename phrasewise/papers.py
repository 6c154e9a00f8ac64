"""What the shared commands need of the model that `--model` names, whichever paper it is of."""

from phrasewise_core.cli import commands, evaluate


def paper_of(model: str) -> commands.Paper:
    """Reads the model's manifest alone, so JAX is not loaded yet."""
    from phrasewise import models
    from phrasewise_core.io import storage

    folder = models.locate(model)
    if (kind := storage.read_manifest(folder)["kind"]) == "pesn":
        from pesn_jax.cli import PAPER

        return PAPER
    if kind == "jsc-exact":
        from jsc_jax.exact.folder import read_screen

        return commands.Paper(models.load, evaluate.evaluate_table, open_screen=lambda _: read_screen(folder))
    return commands.Paper(models.load, evaluate.evaluate_table)

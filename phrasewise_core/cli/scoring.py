"""Loading the model that a command line names, and running it over a file's texts on every core."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from phrasewise_core.cli import startup
from phrasewise_core.cli.commands import Paper
from phrasewise_core.cli.flags import Call

if TYPE_CHECKING:
    from phrasewise_core.predict.batch import Batch
    from phrasewise_core.predict.model import Model

_LARGE_BYTES = 1_000_000
_BATCH_CHARACTERS, _BATCHES_AHEAD = 500_000, 30  # Together, about what a helper reads while JAX loads.


def load(call: Call, paper: Paper) -> "Model":
    """Claims the device, and opens `--model` with any `--phrases`."""
    from phrasewise_core.predict.model import Corrected
    from phrasewise_core.predict.phrase_list import read_phrases

    startup.start(call)
    model = paper.load(call.flags.model)
    return Corrected.of(model, read_phrases(call.flags.phrases)) if call.flags.phrases else model


def score(
    call: Call, paper: Paper, stack: contextlib.ExitStack, texts: Iterable[str], explain: bool = True
) -> tuple["Model", Iterator["Batch"]]:
    """Loads the model, and streams its results for the texts of `--input`.

    A helper process, which lives as long as `stack`, reads a large file's words. It starts before JAX loads.
    """
    from phrasewise_core.io import helper_process
    from phrasewise_core.text import ragged

    large = os.path.isfile(call.flags.input) and os.path.getsize(call.flags.input) > _LARGE_BYTES
    helps = large and not call.flags.phrases and helper_process.can_help()  # Listed phrases change what is read.
    if not (helps and (screen := paper.open_screen(call.flags.model))):
        return (model := load(call, paper)), model.predict_batches(texts, explain=explain)
    batches = ragged.text_batches(texts, _BATCH_CHARACTERS)
    screened = stack.enter_context(helper_process.helped(screen.run, batches, _BATCHES_AHEAD))
    return (model := load(call, paper)), model.score_screened(screened, explain)

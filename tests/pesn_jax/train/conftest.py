import pytest


@pytest.fixture
def tiny():
    """The config changes of a model that needs no resources and trains at once."""
    return {"epochs": 1, "model.size": 4, "words.vectors": "", "words.lexicons": "", "parser": ""}

"""Gives a new model its neural embedding: the user's file, the recipe's, or the base model's."""

import shutil
from pathlib import Path

from tpsv.errors import TpsvError
from tpsv.model.embedding_file import (
    EMBEDDING_FILE,
    EmbeddingDescription,
    demo_cosines,
    find_embedding,
    read_embedding,
)
from tpsv.training.request import Request


def describe_embedding(request: Request) -> EmbeddingDescription | None:
    """It opens the file, so that a bad one is refused before any work is done."""
    source, base = request.recipe.embedding, request.base
    if path := find_embedding(source) if source else request.embedding:
        network = read_embedding(path, request.toolkit)
        if request.toolkit not in (None, network.toolkit):
            raise TpsvError(
                "bad_embedding", f"{path} says that it is {network.toolkit}'s. Leave out --toolkit."
            )
        return EmbeddingDescription(demo_cosines(network), source, network.toolkit)
    return base.description.embedding if base and base.embedding else None


def copy_embedding(request: Request, described: EmbeddingDescription | None, folder: Path) -> None:
    """One that is not on the hub goes into the model folder, which is then all that users need."""
    if request.embedding:
        shutil.copyfile(request.embedding, folder / EMBEDDING_FILE)
    elif request.base and described and not described.source:
        shutil.copyfile(request.base.folder / EMBEDDING_FILE, folder / EMBEDDING_FILE)

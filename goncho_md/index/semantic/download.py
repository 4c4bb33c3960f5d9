"""Getting a model from the Hugging Face hub. Nothing else that serves a local model uses the network."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from goncho_md.index.semantic import hub, recipe
from goncho_md.index.semantic.hub import ModelError


def fetch(model: str, wanted: Sequence[Sequence[str]]) -> None:
    weights, *others = wanted
    revision = hub.REVISIONS.get(model)
    for group in others:
        folder = _first(model, group, revision).parent
        revision = folder.name  # the branch may move between two files
    # The configuration comes first, as it says which weights can be run.
    _first(model, hub.runnable(folder, weights), revision)


def complete(model: str, files: Sequence[Path]) -> None:
    """Get what lies beside the main files: a graph's external data, and the recipe if there is one."""
    weights, _, config = files
    folder = config.parent
    for location in set(_external_data(weights)):
        _first(model, [(weights.parent.relative_to(folder) / location).as_posix()], folder.name)
    _if_there(model, folder, recipe.MODULES)
    recipe.read_recipe(folder)  # which refuses a damaged list of modules
    for name in recipe.recipe_files(folder):
        _if_there(model, folder, name)


def _if_there(model: str, folder: Path, name: str) -> None:
    # With the snapshot's own revision, the client answers from its cache for a file that it has, or knows is absent.
    with suppress(ModelError):
        _first(model, [name], folder.name)


def _first(model: str, names: Sequence[str], revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download

    failure = None
    for name in names:
        try:
            return Path(hf_hub_download(model, name, revision=revision))
        except Exception as error:  # noqa: BLE001 - the client passes on those of its HTTP library
            failure = error
    raise ModelError(
        f"The model {model} cannot be downloaded: no {' or '.join(names)} came. Check its name and the network."
    ) from failure


def _external_data(weights: Path) -> Iterator[str]:
    if weights.suffix != ".onnx":
        return
    import onnx

    try:
        tensors = onnx.load(weights, load_external_data=False).graph.initializer
    except Exception as error:  # protobuf's, or the system's
        raise ModelError(f"{weights} cannot be read: {error}. Delete it, and download it again.") from error
    for tensor in tensors:
        yield from (entry.value for entry in tensor.external_data if entry.key == "location")

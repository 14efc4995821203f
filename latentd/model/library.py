"""Finds models by name or by path."""

from pathlib import Path

from latentd.errors import UserError, suggest
from latentd.files import typed_path
from latentd.model.file import Model, read_model

SUFFIX = ".safetensors"
_BUNDLED = Path(__file__).parent / "bundled"


def named_models(folder: Path | None = None) -> dict[str, Path]:
    """The bundled models and those in `folder`, which win a clash of names."""
    folders = [_BUNDLED, folder] if folder else [_BUNDLED]
    return {path.stem: path for each in folders for path in sorted(each.glob(f"[!.]*{SUFFIX}"))}


def load_by_name(name: str, folder: Path | None = None) -> Model:
    """Safe for names from the network: the name is looked up, never joined to a path."""
    models = named_models(folder)
    if name not in models:
        raise UserError(f"there is no model {name[:200]!r}; {suggest(name, models)}")
    return read_model(models[name])


def load_model(name_or_path: str | Path, folder: Path | None = None) -> Model:
    path = typed_path(name_or_path)
    if str(name_or_path) not in named_models(folder) and path.is_file():
        return read_model(path)
    return load_by_name(str(name_or_path), folder)

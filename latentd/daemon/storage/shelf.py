"""Fetches models, paths and presets by name, as changes for the audio process. Its calls read files."""

import logging
from collections.abc import Mapping

from latentd import events
from latentd.daemon.options import Options
from latentd.daemon.storage import presets
from latentd.daemon.storage.presets import Preset
from latentd.daemon.wire.messages import Change
from latentd.errors import UserError
from latentd.events import Command
from latentd.model.file import Model
from latentd.model.library import load_by_name, load_model, named_models
from latentd.model.pad import CENTRE
from latentd.parameters import TEMPO, setting_values
from latentd.paths.path import DRAWN_NAME, GESTURE_NAME, PadPath
from latentd.paths.shapes import default_path, load_path, path_by_name, path_names

log = logging.getLogger(__name__)


class Shelf:
    """A model or a path that the options gave as a file can be picked again by its name."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._model_files: dict[str, str] = {}
        self._path_files: dict[str, str] = {}
        self._kept_paths: dict[str, PadPath] = {}

    def keep(self, path: PadPath) -> None:
        """So that trying another path does not lose the last gesture or drawing."""
        if path.name in (GESTURE_NAME, DRAWN_NAME):
            self._kept_paths[path.name] = path

    def names(self, kind: str) -> list[str]:
        options = self._options
        if kind == "preset":
            return [name for name in presets.preset_names(options.preset_dir) if name != presets.LAST]
        if kind == "model":
            return list(named_models(options.model_dir) | self._model_files)
        return list(dict.fromkeys([*path_names(options.preset_dir), *self._path_files, *self._kept_paths]))

    def opening(self) -> Change:
        """Flags beat the preset, which beats the config. A remembered state beats them all."""
        options = self._options
        model = self.model_from_option(options.model)
        preset = presets.read_preset(options.preset_dir, options.preset) if options.preset else None
        if preset and "model" not in options.typed:
            model = self._model(preset.model, model)
        path = self.path_from_option(options.path, model) if options.path else None
        settings: dict[str, float | str | None] = {
            "transport": bool(path or options.settings.get("autopilot")) and not options.daw,
            "tempo": path.tempo if path else None,
        }
        settings |= options.settings
        if preset:
            typed = set(options.typed)
            if path and "path" in typed:
                typed |= {"transport", "tempo"} if path.tempo else {"transport"}
                typed.add("autopilot")
            if "daw" in typed or ("autopilot" in typed and options.settings["autopilot"]):
                typed.add("transport")
            if "model" in typed and model.card.pitched and preset.settings.get("mode") == "strike":
                typed.add("mode")
            settings |= {name: value for name, value in preset.settings.items() if name not in typed}
            if preset.path and "path" not in options.typed:
                path = preset.path.restored()
        if options.remember and presets.LAST in presets.preset_names(options.preset_dir):
            try:
                return self._recall(presets.read_preset(options.preset_dir, presets.LAST), model)
            except (UserError, OSError) as error:  # Nobody is there to put it right.
                log.warning(f"starting afresh: {error}")
        return _arrival(model, path, settings, preset)

    def name_of(self, command: Command) -> str:
        """A program change gives a place in the list of names."""
        kind, name = command
        if isinstance(name, str):
            return name
        if name >= len(names := self.names(kind)):
            raise UserError(f"program {name} picks no {kind}, since there are {len(names)}")
        return names[name]

    def fetch(self, kind: str, name: str, model: Model) -> Change:
        if kind == "model":
            return Change(self._model(name))
        if kind == "preset":
            change = self._recall(presets.read_preset(self._options.preset_dir, name), model)
            return change._replace(model=None) if change.model is model else change
        if name in self._kept_paths:
            return to_path(self._kept_paths[name])
        if name in self._path_files:
            return to_path(self.path_from_option(self._path_files[name], model))
        return to_path(path_by_name(name, model.pad, self._options.preset_dir))

    def model_from_option(self, name_or_file: str) -> Model:
        model = load_model(name_or_file, self._options.model_dir)
        self._model_files[model.name] = name_or_file
        return model

    def path_from_option(self, name_or_file: str, model: Model) -> PadPath:
        path = load_path(name_or_file, model.pad, self._options.preset_dir)
        self._path_files[path.name] = name_or_file
        return path

    def _model(self, name: str, playing: Model | None = None) -> Model:
        if playing and playing.name == name:
            return playing
        if name in self._model_files:
            return self.model_from_option(self._model_files[name])
        return load_by_name(name, self._options.model_dir)

    def _recall(self, preset: Preset, playing: Model) -> Change:
        path = preset.path.restored() if preset.path else None
        return _arrival(self._model(preset.model, playing), path, preset.settings, preset)


def to_path(path: PadPath) -> Change:
    return Change(path=path, armed=True, events=(events.setting(TEMPO, path.tempo),) if path.tempo else ())


def _arrival(
    model: Model, path: PadPath | None, settings: Mapping[str, float | str | None], preset: Preset | None
) -> Change:
    position, z = (preset.position, preset.z) if preset else ((CENTRE, CENTRE), ())
    arrival = events.arrive(setting_values(settings, model.usual_mode), position, z)
    return Change(model, path or default_path(model.pad), bool(path), events=tuple(arrival))

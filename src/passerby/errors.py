"""The errors Passerby raises. Each message names the cause and can be shown to a user as it is."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType


class PasserbyError(Exception):
    """Base of every error below."""


class SourceError(PasserbyError):
    """A video, image folder or stream cannot be read."""


class SceneError(PasserbyError):
    """A scene file is damaged, too new, or belongs to another camera."""


class LearningError(PasserbyError):
    """The footage cannot teach a scene, or the generic detector cannot be loaded."""


class InputError(PasserbyError):
    """A setting, or a zones, labels, tracks or cameras file, is wrong."""


class OutputError(PasserbyError):
    """A result cannot be written."""


class MissingExtraError(PasserbyError):
    """An optional part of Passerby is not installed."""


def describe(error: Exception) -> str:
    """Any error as a message, for where one failure must not end the rest of the work."""
    return str(error) if isinstance(error, PasserbyError) else f"Unexpected {type(error).__name__}: {error}"


def require_extra(extra: str, *modules: str) -> None:
    """Raises with the install command unless all `modules` can be imported."""
    if missing := [name for name in modules if find_spec(name) is None]:
        raise MissingExtraError(
            f"This needs the '{extra}' extra ({', '.join(missing)} not found). "
            f'In the Passerby folder, run: pip install ".[{extra}]"'
        )


def optional_library(library: str) -> ModuleType:
    if find_spec(library) is None:
        raise MissingExtraError(f"This needs {library}. Run: pip install {library}")
    return import_module(library)

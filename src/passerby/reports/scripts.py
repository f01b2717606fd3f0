"""Joins a page's JavaScript modules into one script, since a page on disk cannot import any."""

import base64
import hashlib
import posixpath
import re
from importlib.resources import files

from markupsafe import Markup

_IMPORT = re.compile(r'^import \{[\w, ]+\} from "(.+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


def bundle(entry: str) -> tuple[Markup, str]:
    """The code of the template `entry` after all that it imports, and its digest for the page's policy.

    The modules then share one scope, so their top-level names must differ.
    """
    modules: dict[str, str] = {}

    def add(name: str) -> None:
        source = (files("passerby.reports") / "templates" / name).read_text(encoding="utf-8")
        for relative in _IMPORT.findall(source):
            if (needed := posixpath.normpath(f"{name}/../{relative}")) not in modules:
                add(needed)
        modules[name] = _EXPORT.sub("", _IMPORT.sub("", source))

    add(entry)
    code = "\n".join(modules.values())
    return Markup(code), base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()

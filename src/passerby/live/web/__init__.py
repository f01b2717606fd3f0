"""The site's page, its JSON API and its metrics: a Flask application, served by Waitress."""

from flask import abort, current_app

from passerby.live.site import Camera
from passerby.live.supervisor import Supervisor


def supervisor() -> Supervisor:
    """That of the site whose request is being answered."""
    return current_app.extensions["supervisor"]


def camera_or_404(name: str) -> Camera:
    try:
        return supervisor().site.camera(name)
    except KeyError:
        abort(404, f"There is no camera called {name[:80]}.")

"""What is known about one camera: geometry, tiles, regions and the scene file."""

from passerby.scene.scene import Scene

__all__ = ["Scene"]

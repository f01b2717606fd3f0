"""What is known about one camera: geometry, tiles, regions and the scene file."""

from passerby.scene.scene import Scene, scene_from

__all__ = ["Scene", "scene_from"]

"""Boxes, ellipses, polygons and lines."""

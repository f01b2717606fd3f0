"""The parts of experiments.py."""

"""Live cameras: the `supervisor` shares them out among `worker` processes, and each has a `store`.

Only workers and the `learner`'s process load the tracker, and with it Numba and ONNX Runtime.
"""

"""Live cameras: the `supervisor` shares them out among `worker` processes, and each has a `store`."""

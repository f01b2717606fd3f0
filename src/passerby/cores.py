from loky import cpu_count as usable_cores

__all__ = ["usable_cores"]

"""Many recordings: `discovery` finds them, the `manifest` says which are left, `executors` run those."""

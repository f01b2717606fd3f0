"""Many files and many cameras.

`batch` finds `recordings`, asks the `ledger` which are left to do, and hands them to one of the `pools`.
`watch` reads a `site` and supervises processes: each `worker` runs some cameras, and each `camera` keeps
its `diary`; the `learner` makes the scenes that are missing.
"""

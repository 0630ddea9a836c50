"""The steps of random programs. An operator joins by a function here with `@step(weight)`.

A file may also have `STRATEGIES` and `WHEN_CRAMPED`, as `programs/strategies.py` describes them.
"""

"""Detection of changes to process-wide state, including changes that are later reverted."""

import warnings
from contextlib import contextmanager
from unittest.mock import patch

import matplotlib


@contextmanager
def record_global_state_changes():
    """Yield a list of the calls that modify the warning filters or Matplotlib's settings."""
    changes = []

    def record_calls(owner, name):
        original = getattr(owner, name)

        def record_call(*arguments, **options):
            if owner is not matplotlib.RcParams or arguments[0] is matplotlib.rcParams:
                changes.append(name)
            return original(*arguments, **options)

        return patch.object(owner, name, record_call)

    with (
        record_calls(warnings.catch_warnings, "__enter__"),
        record_calls(warnings, "filterwarnings"),
        record_calls(warnings, "simplefilter"),
        record_calls(matplotlib.RcParams, "__setitem__"),
    ):
        yield changes

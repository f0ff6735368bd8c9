"""The exception and warning types, and functions that raise them."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from types import ModuleType


class PianotransError(ValueError):
    """Invalid input. The message is one line that names the cause, and the file if there is one."""


class PianotransWarning(UserWarning):
    """A condition that affects the result, but does not stop the operation."""


_collected_warnings: ContextVar[list[str] | None] = ContextVar("collected_warnings", default=None)


def emit_warning(message: str) -> None:
    """Issue a PianotransWarning, or append `message` to the list of `collect_warnings`."""
    if (messages := _collected_warnings.get()) is None:
        warnings.warn(message, PianotransWarning, stacklevel=2)
    else:
        messages.append(message)


@contextmanager
def collect_warnings() -> Iterator[list[str]]:
    """Collect this thread's warnings in a list. `warnings.catch_warnings` is not thread-safe."""
    messages: list[str] = []
    token = _collected_warnings.set(messages)
    try:
        yield messages
    finally:
        _collected_warnings.reset(token)


@contextmanager
def wrap_file_errors(name: object, cause: str, *error_types: type[Exception]) -> Iterator[None]:
    """Convert an OSError, or one of `error_types`, to a PianotransError about the file `name`.

    The message has the operating system's description of the error, or else `cause`.
    """
    caught_types: tuple[type[Exception], ...] = (OSError, *error_types)
    try:
        yield
    except PianotransError:
        raise
    except caught_types as error:
        system_cause = isinstance(error, OSError) and error.strerror
        raise PianotransError(f"{name}: {system_cause or cause}") from error


def check_file_size(name: object, size: int, max_mebibytes: int) -> None:
    if size > max_mebibytes << 20:
        raise PianotransError(
            f"{name}: {size} bytes is over the limit of {max_mebibytes} MiB for this file type"
        )


def import_optional(module: str, extra: str) -> ModuleType:
    """Import `module`, which only the optional dependency group `extra` installs."""
    try:
        return import_module(module)
    except ImportError as error:
        raise PianotransError(
            f"{module} is not installed: install pianotrans with its {extra} extra, as in "
            f'pip install ".[{extra}]" in its source directory'
        ) from error

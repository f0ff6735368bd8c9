"""Checksums of the installed code and model, which decide whether two results are comparable."""

import hashlib
from functools import cache
from pathlib import Path

import pianotrans
from pianotrans.decoding import learned

# The subpackages between the audio file and the notes.
_TRANSCRIBER_PACKAGES = ("audio", "decoding", "nmf", "pipeline", "templates")


@cache
def describe_installation() -> dict:
    """Return the version, and checksums of the transcriber's source code and of its model."""
    weights = b"".join(
        (learned.MODEL_DIRECTORY / name).read_bytes() for name in learned.MODEL_FILES
    )
    return {
        "version": pianotrans.__version__,
        "code": {"sha256": _hash_source_code()},
        "model": {"sha256": compute_sha256(weights), **vars(learned.load_decoder_parameters())},
    }


def _hash_source_code() -> str:
    """Hash as text, so that the line ends of a checkout make no difference."""
    root = Path(pianotrans.__file__).parent
    paths = [path for name in _TRANSCRIBER_PACKAGES for path in (root / name).rglob("[!.]*.py")]
    return compute_sha256("".join(path.read_text("utf-8") for path in sorted(paths)).encode())


def compute_sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def compute_file_sha256(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

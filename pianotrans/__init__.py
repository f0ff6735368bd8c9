"""Piano transcription by non-negative matrix factorization.

Public names are imported on first use, so that importing the package is fast.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from pianotrans.runtime.errors import (
    PianotransError as PianotransError,
    PianotransWarning as PianotransWarning,
)

if TYPE_CHECKING:
    from pianotrans.api.alignment import Alignment as Alignment, align as align
    from pianotrans.api.comparison import (
        PerformanceComparison as PerformanceComparison,
        compare as compare,
    )
    from pianotrans.api.decomposition import Decomposition as Decomposition, decompose as decompose
    from pianotrans.api.evaluation import evaluate as evaluate
    from pianotrans.api.learning import learn as learn
    from pianotrans.api.notation import Notation as Notation
    from pianotrans.api.performance import Performance as Performance, load as load
    from pianotrans.api.sheet_music import notate as notate
    from pianotrans.api.transcription import transcribe as transcribe
    from pianotrans.batch import run_batch as run_batch
    from pianotrans.formats.score import load_score as load_score
    from pianotrans.live.transcriber import LiveTranscriber as LiveTranscriber
    from pianotrans.report import write_report as write_report
    from pianotrans.templates.matching import (
        match_pitches as match_pitches,
        permute_spectra as permute_spectra,
    )
    from pianotrans.templates.piano import Piano as Piano, load_piano as load_piano

__version__ = "0.2.0"
_NAMES_BY_MODULE = {
    "api.alignment": ("Alignment", "align"),
    "api.comparison": ("PerformanceComparison", "compare"),
    "api.decomposition": ("Decomposition", "decompose"),
    "api.learning": ("learn",),
    "api.notation": ("Notation",),
    "api.sheet_music": ("notate",),
    "api.performance": ("Performance", "load"),
    "api.evaluation": ("evaluate",),
    "api.transcription": ("transcribe",),
    "batch": ("run_batch",),
    "formats.score": ("load_score",),
    "live.transcriber": ("LiveTranscriber",),
    "report": ("write_report",),
    "templates.matching": ("match_pitches", "permute_spectra"),
    "templates.piano": ("Piano", "load_piano"),
}
__all__ = ["PianotransError", "PianotransWarning"]
__all__ += [name for names in _NAMES_BY_MODULE.values() for name in names]


def __getattr__(name: str) -> object:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

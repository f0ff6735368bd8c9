"""The settings of a batch, and their description in run.json and in each record."""

from dataclasses import dataclass
from functools import cached_property

from pianotrans.batch.installation import compute_sha256, describe_installation
from pianotrans.pipeline.options import Options
from pianotrans.templates.piano import resolve_piano


@dataclass(frozen=True)
class BatchSettings:
    options: Options
    bpm: float
    score: bool

    @cached_property
    def description(self) -> dict:
        """Everything but the audio that determines the content of a MIDI file, as JSON values."""
        piano = resolve_piano(self.options.piano)
        options = {
            name: value if isinstance(value, str | bool | None) else float(value)
            for name, value in vars(self.options).items()
            if name != "piano"
        }
        arrays = piano.templates, piano.velocity_offsets_db
        templates = {
            "sha256": compute_sha256(b"".join(array.tobytes() for array in arrays)),
            "tuning_hz": piano.tuning_hz,
        }
        return describe_installation() | {
            "templates": templates,
            "options": options | {"bpm": self.bpm},
        }

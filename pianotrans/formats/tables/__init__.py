"""Notes as text tables: CSV, MAPS text, and labels for audio editors."""

from pianotrans.formats.tables.reader import NoHeaderError, load_table
from pianotrans.formats.tables.writer import (
    encode_csv,
    encode_labels,
    encode_maps_text,
    encode_table_csv,
)

__all__ = [
    "NoHeaderError",
    "encode_csv",
    "encode_labels",
    "encode_maps_text",
    "encode_table_csv",
    "load_table",
]

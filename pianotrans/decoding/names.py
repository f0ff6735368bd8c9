"""Decoder names. This module must not import NumPy."""

from typing import Literal

DecoderName = Literal["learned", "threshold"]

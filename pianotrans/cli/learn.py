from pathlib import Path
from typing import Annotated

import pianotrans
from pianotrans.cli import parameters as shared
from pianotrans.cli.terminal import ProgressBar, print_message
from pianotrans.outputs.file_kinds import OUTPUT_SUFFIXES, FileKind
from pianotrans.outputs.writing import check_output, find_suffix
from pianotrans.runtime.errors import PianotransError


def learn(
    paths: Annotated[
        list[Path], shared.make_path_argument("PATH...", "Recordings, or directories.")
    ],
    output: Annotated[Path, shared.make_output_option("The profile to write.")],
    tuning: shared.Tuning = None,
) -> None:
    """Make a profile of one piano and room, for --piano.

    A .mid or .txt file beside a recording gives its notes. Without one it is transcribed first.
    """
    check_output(output, paths, FileKind.PROFILE)
    if (suffix := find_suffix(output, OUTPUT_SUFFIXES)) and suffix.endswith(".csv"):
        raise PianotransError(f"{output}: {suffix} is the suffix of a table, not of a profile")
    with ProgressBar() as progress:
        piano = pianotrans.learn(paths, tuning=tuning, progress=progress)
    piano.save(output)
    key_count, strike_count = (piano.strikes > 0).sum(), piano.strikes.sum()
    print_message(
        f"{strike_count} strikes on {key_count} of 88 keys, "
        f"A4 = {piano.tuning_hz:.1f} Hz; wrote {output}"
    )

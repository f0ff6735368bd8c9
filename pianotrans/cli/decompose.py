import json
from pathlib import Path
from typing import Annotated

from typer import Option

import pianotrans
from pianotrans.cli import parameters as shared
from pianotrans.cli.terminal import ProgressBar, print_table
from pianotrans.outputs.file_kinds import FileKind
from pianotrans.pipeline.options import Options


def decompose(
    recording: shared.Recording,
    rank: Annotated[int, Option(help="The number of components: about one per key, and one more.")],
    start: shared.Start = Options.start,
    end: shared.End = None,
    solver: shared.Solver = Options.solver,
    seed: Annotated[int, Option(help="The seed of the random initializations.")] = 0,
    output: Annotated[
        Path | None, shared.make_output_option("Write W and H as .npz, or names as .json.")
    ] = None,
    plot: shared.Plot = None,
    as_json: shared.AsJson = False,
) -> None:
    """Factorize with no templates, and name each component."""
    from pianotrans.api.decomposition import DECOMPOSITION_SUFFIXES

    kinds = {".json": FileKind.DECOMPOSITION}
    shared.check_outputs([output], [recording], plot, suffixes=DECOMPOSITION_SUFFIXES, kinds=kinds)
    with ProgressBar() as progress:
        result = pianotrans.decompose(
            recording, rank, start=start, end=end, solver=solver, seed=seed, progress=progress
        )
    if output:
        result.save(output)
    if plot:
        result.plot(plot)
    summary = result.as_dict()
    if as_json:
        print(json.dumps(summary))
        return
    rows = [
        (
            component["name"],
            component["pitch"] or "",
            f"{component['share']:.0%}",
            f"{component['peak_sec']:.2f} s",
        )
        for component in summary["components"]
    ]
    print_table(["Component", "MIDI", "Share", "Loudest at"], rows)

import json
from pathlib import Path
from typing import Any

from click import command, option

import pianotrans
from pianotrans.cli import parameters as shared
from pianotrans.cli.terminal import ProgressBar, print_table
from pianotrans.outputs.file_kinds import FileKind


@command
@shared.recording_argument
@option(
    "--rank",
    type=int,
    required=True,
    help="The number of components: about one per key, and one more.",
)
@shared.start_option
@shared.end_option
@shared.solver_option
@option("--seed", default=0, help="The seed of the random initializations.")
@shared.make_output_option("Write W and H as .npz, or names as .json.")
@shared.plot_option
@shared.json_option
def decompose(
    recording: Path, output: Path | None, plot: Path | None, as_json: bool, **options: Any
) -> None:
    """Factorize with no templates, and name each component."""
    from pianotrans.api.decomposition import DECOMPOSITION_SUFFIXES

    kinds = {".npz": FileKind.FACTORS, ".json": FileKind.COMPONENTS_JSON}
    shared.check_outputs([output], [recording], plot, suffixes=DECOMPOSITION_SUFFIXES, kinds=kinds)
    with ProgressBar() as progress:
        result = pianotrans.decompose(recording, **options, progress=progress)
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

import json
from pathlib import Path
from typing import Any

from click import Choice, argument, command, option

from pianotrans.cli import parameters as shared
from pianotrans.cli.terminal import ProgressBar, print_table

_SOLVER_HELP = "auto, mu, amu, ag, apg, pg, hals or active-set. Repeat it to compare, or pass all."


@command
@argument("path", type=shared.PATH, help="A directory of PGM or PNG images, or an .npz file.")
@option("--rank", type=int, required=True, help="The number of basis images.")
@option("--solver", "solvers", metavar="NAME", multiple=True, help=_SOLVER_HELP)
@option("--loss", type=Choice(["frobenius", "kl"]), default="frobenius", help="KL has mu and hals.")
@option("--init", help="random (the default), uniform, svd or spa.")
@option("--max-iter", type=int, help="Stop after this many iterations.")
@option("--max-time", type=float, help="Stop after this many seconds.")
@option("--tol", type=float, help="Stop when the error falls this slowly.")
@option("--inner-iter", type=int, help="Steps on each factor in an iteration.")
@option("--accelerate/--no-accelerate", default=True, help="Without it, the textbook methods run.")
@option("--seed", type=int, help="The seed of the random initializations.")
@shared.plot_option
@shared.json_option
def faces(
    path: Path, solvers: tuple[str, ...], plot: Path | None, as_json: bool, **options: Any
) -> None:
    """Compare the NMF solvers on face images."""
    from pianotrans.faces.experiment import run_face_experiment
    from pianotrans.faces.images import find_image_files
    from pianotrans.nmf import SOLVERS

    shared.check_outputs([], [path, *find_image_files(path)], plot)
    all_solvers = ",".join(SOLVERS[options["loss"]])
    names = ",".join(solvers or ["auto"]).replace("all", all_solvers).split(",")
    given_options = {name: value for name, value in options.items() if value is not None}
    with ProgressBar() as progress:
        experiment = run_face_experiment(path, solvers=names, **given_options, progress=progress)
    if plot:
        experiment.plot(plot)
    header = ["solver", "error", "iterations", "seconds", "stop"]
    rows = [
        [
            fit.solver,
            round(fit.losses[-1], 2),
            len(fit.losses),
            round(fit.times[-1], 3),
            fit.stop_reason,
        ]
        for fit in experiment.fits
    ]
    if as_json:
        print(json.dumps({"fits": [dict(zip(header, row, strict=True)) for row in rows]}))
    else:
        print_table([name.capitalize() for name in header], rows)

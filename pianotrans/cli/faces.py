import json
from pathlib import Path
from typing import Annotated, Literal

from typer import Context, Option

from pianotrans.cli import parameters as shared
from pianotrans.cli.terminal import ProgressBar, print_table

_PATH_HELP = "A directory of PGM or PNG images, or an .npz file."
_SOLVER_HELP = "auto, mu, amu, ag, apg, pg, hals or active-set. Repeat it to compare, or pass all."


def faces(
    context: Context,
    path: Annotated[Path, shared.make_path_argument("PATH", _PATH_HELP)],
    rank: Annotated[int, Option(help="The number of basis images.")],
    solvers: Annotated[list[str], Option("--solver", metavar="NAME", help=_SOLVER_HELP)] = [],
    loss: Annotated[Literal["frobenius", "kl"], Option(help="KL has mu and hals.")] = "frobenius",
    init: Annotated[str | None, Option(help="random (the default), uniform, svd or spa.")] = None,
    max_iter: Annotated[int | None, Option(help="Stop after this many iterations.")] = None,
    max_time: Annotated[float | None, Option(help="Stop after this many seconds.")] = None,
    tol: Annotated[float | None, Option(help="Stop when the error falls this slowly.")] = None,
    inner_iter: Annotated[int | None, Option(help="Steps on each factor in an iteration.")] = None,
    accelerate: Annotated[bool, Option(help="Without it, the textbook methods run.")] = True,
    seed: Annotated[int | None, Option(help="The seed of the random initializations.")] = None,
    plot: shared.Plot = None,
    as_json: shared.AsJson = False,
) -> None:
    """Compare the NMF solvers on face images."""
    from pianotrans.faces.experiment import run_face_experiment
    from pianotrans.faces.images import find_image_files
    from pianotrans.nmf import SOLVERS

    shared.check_outputs([], [path, *find_image_files(path)], plot)
    all_solvers = ",".join(SOLVERS[loss])
    names = ",".join(solvers or ["auto"]).replace("all", all_solvers).split(",")
    options = shared.get_options(context, "path", "solvers", "plot", "as_json")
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

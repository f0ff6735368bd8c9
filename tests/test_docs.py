"""The examples in the README and the docs run as they are written."""

import re
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from tests.synthesis import ROOT, SAMPLES, run_command

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def find_code_blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.fixture(autouse=True)
def example_files(working_directory, page):
    shutil.copytree(SAMPLES, "samples")
    if page.name == "README.md":  # Its examples must run in a fresh checkout.
        return
    for stem in (
        "song",
        "MAPS/ENSTDkCl/MUS/MAPS_MUS-a_ENSTDkCl",
        "MAPS/ENSTDkCl/ISOL/a",
        "my-piano/a",
    ):
        Path(stem).parent.mkdir(parents=True, exist_ok=True)
        for suffix in (".wav", ".mid"):
            shutil.copy(SAMPLES / f"mozart{suffix}", stem + suffix)
    np.savez("orl.npz", images=np.random.default_rng(0).integers(0, 255, (70, 10, 8)))


@pytest.mark.parametrize(
    "page", [x for x in PAGES if find_code_blocks(x, "python")], ids=lambda x: x.name
)
def test_python_examples_print_the_documented_output(page, capsys):
    exec("\n".join(find_code_blocks(page, "python")), {})
    printed = capsys.readouterr().out
    assert printed
    for expected in find_code_blocks(page, "output"):
        assert expected in printed


@pytest.mark.parametrize(
    "page", [x for x in PAGES if find_code_blocks(x, "sh")], ids=lambda x: x.name
)
def test_commands_run_and_write_their_outputs(page):
    lines = [
        shlex.split(line, comments=True)
        for line in "".join(find_code_blocks(page, "sh")).splitlines()
    ]
    for program, *arguments in filter(None, lines):
        if program == "pianotrans" and "--scheduler" not in arguments:
            run_command(*arguments)
            outputs = [b for a, b in pairwise(arguments) if a in ("-o", "--plot")]
            assert all(Path(name).exists() for name in outputs)


@pytest.mark.parametrize("page", PAGES, ids=lambda x: x.name)
def test_links_resolve(page):
    for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8")):
        assert (page.parent / target).exists()

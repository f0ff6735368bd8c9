import json

import numpy as np
import pytest
from PIL import Image

from pianotrans import PianotransError
from pianotrans.faces.images import load_faces
from tests.synthesis import run_command

IMAGES = np.random.default_rng(0).integers(0, 256, (12, 8, 6), np.uint8)
IMAGES[:2, 0, 0] = ord("#"), ord(" ")  # Pixel bytes that a PGM parser could mistake for header.


@pytest.fixture
def image_directory(tmp_path):
    for number, image in enumerate(IMAGES, 1):
        (tmp_path / "faces" / f"s{number}").mkdir(parents=True)
        Image.fromarray(image).save(
            tmp_path / f"faces/s{number}/1.{'pgm' if number < 9 else 'png'}"
        )
    return tmp_path / "faces"


def test_directory_and_archive_load_equal_images(image_directory):
    np.savez("faces.npz", images=IMAGES)
    np.testing.assert_array_equal(load_faces(image_directory), IMAGES)
    np.testing.assert_array_equal(load_faces("faces.npz"), IMAGES)


def test_faces_command_compares_solvers_and_plots(image_directory):
    process = run_command(
        "faces",
        image_directory,
        "--rank",
        12,
        "--solver",
        "mu",
        "--solver",
        "hals",
        "--json",
        "--plot",
        "f.png",
    )
    mu, hals = json.loads(process.stdout)["fits"]
    assert hals["error"] < mu["error"] < 0.3 * np.linalg.norm(IMAGES)
    assert Image.open("f.png").width > 1000


def test_invalid_image_error_names_file(image_directory):
    Image.new("L", (5, 5)).save(image_directory / "s3" / "2.png")
    with pytest.raises(PianotransError, match=r"2\.png: 5 × 5 pixels"):
        load_faces(image_directory)
    (image_directory / "s3" / "2.png").write_text("not a picture")
    with pytest.raises(PianotransError, match=r"2\.png: not an image"):
        load_faces(image_directory)

"""The samples and labels of a folder of classes, against those of torchvision's ImageFolder."""

import random

from PIL import Image
from torchvision.datasets import ImageFolder

from tests.cross_checks.common import InFolder, run

# Python and std::filesystem order some of these differently.
NAMES = ["a", "a-b", "a b", "a.b", "B", "10", "9", "é"]


class ClassFolders(InFolder):
    def test_the_same_samples_in_the_same_order(self):
        dice = random.Random(1)
        root = self.folder / "classes"
        for grey in range(120):
            folder = root.joinpath(*dice.choices(NAMES, k=dice.randint(1, 3)))
            folder.mkdir(parents=True, exist_ok=True)
            extension = dice.choice(["jpg", "JPEG", "png", "bmp", "ppm", "pgm"])
            Image.new("L", (8, 8), grey).save(folder / f"{dice.choice(NAMES)}{grey}.{extension}", quality=100)
            (folder / "notes.xml").write_text("<annotation/>")
        (root / "9").rename(self.folder / "elsewhere")
        (root / "9").symlink_to(self.folder / "elsewhere")
        (root / "B" / "linked").symlink_to(self.folder / "elsewhere")
        expected = [f"{image.getpixel((0, 0))[0]} {label}" for image, label in ImageFolder(root)]
        self.assertGreater(len(expected), 120)
        self.assertEqual(run("tare-decode", root).stdout.splitlines(), expected)

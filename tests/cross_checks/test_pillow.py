"""tare's decoding, cropping and scaling against Pillow's, on each kind of file that ImageNet has."""

import io
import subprocess
import unittest

import numpy as np
from PIL import Image

KINDS: dict[str, tuple[str, dict]] = {
    "colour": ("RGB", {"format": "JPEG"}),
    "full chroma": ("RGB", {"format": "JPEG", "subsampling": 0}),
    "progressive": ("RGB", {"format": "JPEG", "progressive": True}),
    "grey": ("L", {"format": "JPEG"}),
    "CMYK": ("CMYK", {"format": "JPEG"}),
    "PNG": ("RGB", {"format": "PNG"}),
    "PNG with a palette": ("P", {"format": "PNG"}),
    "PNG with alpha": ("RGBA", {"format": "PNG"}),
}


class Decoding(unittest.TestCase):
    def check(self, encoded, side, *seed):
        picture = Image.open(io.BytesIO(encoded)).convert("RGB")
        command = ["tare-decode", *map(str, (*picture.size, side, *seed))]
        crop, pixels = subprocess.run(command, input=encoded, capture_output=True, check=True).stdout.split(
            b"\n", 1
        )
        left, top, width, height, flip = map(float, crop.split())
        box = (left, top, min(left + width, picture.width), min(top + height, picture.height))
        expected = np.asarray(picture.resize((side, side), Image.Resampling.BILINEAR, box), dtype=float)
        ours = np.frombuffer(pixels, np.uint8).reshape(side, side, 3)[:, :: -1 if flip else 1]
        # A shift by one of the picture's pixels is off by more than 3.
        self.assertLess(np.abs(ours - expected).mean(), 1.5)

    def test_each_kind_of_file(self):
        random = np.random.default_rng(1)
        for kind, (mode, settings) in KINDS.items():
            for width, height in ((500, 375), (333, 1001), (97, 61)):
                patches = random.integers(0, 256, (height // 16, width // 16, 3), dtype=np.uint8)
                encoded = io.BytesIO()
                Image.fromarray(patches).resize((width, height)).convert(mode).save(encoded, **settings)
                for side, *seed in ((224,), (128,), (224, 1), (224, 2), (100, 3), (100, 4)):
                    with self.subTest(kind, size=(width, height), side=side, seed=seed):
                        self.check(encoded.getvalue(), side, *seed)

import subprocess
import sys
import warnings

import numpy as np
import pytest
from PIL import Image

from thangka_data.errors import ThangkaError
from thangka_data.imaging import images, limits


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "gif", "bmp"])
def test_our_limit_holds_and_not_pillows(suffix, monkeypatch):
    Image.new("RGB", (300, 200), "red").save(f"a.{suffix}")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    with warnings.catch_warnings(action="error"):
        assert images.read_image(f"a.{suffix}").shape == (200, 300, 3)
    monkeypatch.setattr(limits, "MAX_PIXELS", 50_000)
    with pytest.raises(ThangkaError, match="300×200"):
        images.read_image(f"a.{suffix}")
    assert Image.MAX_IMAGE_PIXELS == 1000


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "CMYK", "I;16", "F"])
def test_bands_give_the_same_pixels_as_the_whole(mode, monkeypatch):
    values = np.random.default_rng(0).integers(256, size=(50, 40, 4), dtype=np.uint8)
    values[:10] = 0
    image = Image.fromarray(values)
    if mode in ("I;16", "F"):
        image = Image.fromarray(values[..., 0].astype(np.uint16 if mode == "I;16" else np.float32) * 200)
    image = image.convert(mode)
    whole = images.to_rgb(image)
    monkeypatch.setattr(images, "_BAND_PIXELS", 7 * 40)
    assert whole.std() > 20 and np.array_equal(images.to_rgb(image), whole)


UNDER_A_CAP = """
import resource, thangka
thangka.check("labelme/p0.json")
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 60 * 2**20,) * 2)
print(*thangka.list_textures(textures="cloth").findings, sep="\\n")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_an_image_too_large_for_the_memory_is_refused_by_name(source):
    (source.parent / "cloth").mkdir()
    Image.new("L", (9, 9)).save("cloth/small.png")
    Image.new("L", (6000, 6000)).save("cloth/by_opencv.png", compress_level=1)
    Image.new("1", (6000, 6000)).save("cloth/by_pillow.png")
    done = subprocess.run([sys.executable, "-c", UNDER_A_CAP], capture_output=True, text=True)
    for name in ("by_opencv", "by_pillow"):
        assert f"{name}.png: the image has 6000×6000 pixels, too many for the memory" in done.stdout, done.stderr

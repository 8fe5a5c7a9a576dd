import io
import struct
import subprocess
import sys
import warnings
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from thangka_data.errors import ThangkaError
from thangka_data.imaging import colours, images, limits


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "gif", "bmp", "jp2", "avif"])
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
    monkeypatch.setattr(colours, "_BAND_PIXELS", 7 * 40)
    assert whole.std() > 20 and np.array_equal(images.to_rgb(image), whole)


PIXELS = np.random.default_rng(1).integers(256, size=(6, 8, 3), dtype=np.uint8).repeat(8, 0).repeat(8, 1)
PIXELS[:8, :8], PIXELS[-8:, -8:] = 255, 0
DEEP = PIXELS.astype(np.uint16)
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:Description tiff:Orientation="3"/></x:xmpmeta>'


def saved(image, image_format, **options):
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(
        file := io.BytesIO(), image_format, **options
    )
    return file.getvalue()


def tiff(values, orientation=1, **options):
    options = {"photometric": "rgb" if values.ndim == 3 else "minisblack"} | options
    tifffile.imwrite(file := io.BytesIO(), values, extratags=[(0x0112, "H", 1, orientation)], **options)
    return file.getvalue()


def exif(orientation):
    block = Image.Exif()
    block[0x0112 if orientation else 0x010F] = orientation or "a scanner"
    return block.tobytes()


def png_ending_in(kind, content):
    png, chunk = saved(PIXELS, "PNG"), kind + content
    return png[:-12] + struct.pack(">I", len(content)) + chunk + struct.pack(">I", zlib.crc32(chunk)) + png[-12:]


def difference(first, second):
    return np.abs(np.atleast_3d(first).astype(int) - np.atleast_3d(second))


TURNED = {  # each with its quarter turns to the left, as Labelme shows it
    "exif.jpg": (lambda: saved(PIXELS, "JPEG", exif=exif(6)), 3),
    "xmp.jpg": (lambda: saved(PIXELS, "JPEG", xmp=XMP), 0),
    "xmp-beside-exif.jpg": (lambda: saved(PIXELS, "JPEG", xmp=XMP, exif=exif(None)), 2),
    "xmp.webp": (lambda: saved(PIXELS, "WEBP", xmp=XMP), 0),
    "exif.webp": (lambda: saved(PIXELS, "WEBP", exif=exif(3)), 2),
    "late.png": (lambda: png_ending_in(b"eXIf", exif(8)[6:]), 1),
    "raw.png": (lambda: png_ending_in(b"tEXt", b"Raw profile type exif\0\nexif\n32\n" + exif(3).hex().encode()), 2),
    "xmp.png": (lambda: png_ending_in(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + XMP), 0),
    "rgb.tif": (lambda: tiff(PIXELS, 6), 3),
    "zipped.tif": (lambda: tiff(PIXELS, 8, compression="zlib"), 1),
    "deep.tif": (lambda: tiff(DEEP * 257, 6), 3),
    "deep-grey.tif": (lambda: tiff(DEEP[..., 1] * 257, 3), 0),
    "cmyk.tif": (lambda: saved(Image.fromarray(PIXELS).convert("CMYK"), "TIFF", exif=exif(6)), 0),
    "half.avif": (lambda: saved(PIXELS, "AVIF", exif=exif(3), speed=10), 0),
}


@pytest.mark.parametrize("name", TURNED)
def test_up_is_as_in_labelme(name):
    make, turns = TURNED[name]
    expected = np.rot90(PIXELS[..., 1], turns)
    assert difference(images.read_image(make())[..., 1], expected).mean() < 12
    assert images.probe(make()).size_wh == expected.shape[::-1]
    assert not images.probe(make()).plain  # other libraries would turn a copy


@pytest.mark.parametrize(
    "make",
    [
        lambda: tiff(DEEP * 16, compression="lzw"),
        lambda: tiff(DEEP * 4, byteorder=">"),
        lambda: tiff(np.moveaxis(DEEP * 257, 2, 0), planarconfig="separate"),
        lambda: tiff(np.moveaxis(DEEP * 16, 2, 0), planarconfig="separate", compression="zlib", tile=(16, 16)),
        lambda: tiff(np.moveaxis(PIXELS, 2, 0), planarconfig="separate"),
        lambda: tiff(PIXELS / np.float32(255), compression="zlib", predictor=True),
        lambda: tiff(PIXELS.astype(float)),
        lambda: tiff(np.dstack([DEEP * 257, DEEP[..., 0]]), extrasamples=["unspecified"]),
        lambda: tiff(np.dstack([DEEP * 16, 0 * DEEP[..., 0] + 65535]), extrasamples=["assocalpha"]),
        lambda: tiff(np.dstack([~(DEEP * 257), 0 * DEEP[..., 0]]), photometric="separated"),
        lambda: imagecodecs.png_encode(DEEP * 16),
        lambda: imagecodecs.jpeg2k_encode(DEEP * 16, codecformat="jp2"),
        lambda: imagecodecs.jpeg2k_encode(DEEP * 16, codecformat="jp2", bitspersample=12),
        lambda: saved(PIXELS, "JPEG2000"),
        lambda: imagecodecs.avif_encode(DEEP * 4, bitspersample=10, speed=10),
    ],
)
def test_scans_keep_their_colours(make):
    assert difference(images.read_image(make()), PIXELS).max() <= 1
    with pytest.raises(ThangkaError, match="replace it"):
        images.read_image(make()[:-200])


@pytest.mark.parametrize(
    ("scale", "offset", "kind"), [(10, 300, "u2"), (257, 0, "u2"), (200, -9000, "i4"), (1 / 255, 0, "f4"), (7, 5, "f8")]
)
def test_grey_scans_fill_the_range(scale, offset, kind):
    values = (PIXELS[..., 0].astype(float) * scale + offset).astype(kind)
    if kind[0] == "f":
        values[0, 0], values[-1, -1] = np.inf, np.nan
    assert difference(images.read_image(tiff(values)), PIXELS[..., 0]).max() == 0
    assert difference(images.read_image(tiff(values, photometric="miniswhite")), ~PIXELS[..., 0]).max() == 0


def jp2_with(profile):
    data = saved(PIXELS, "JPEG2000")
    header, old = data.index(b"jp2h") - 4, data.index(b"colr") - 4
    box = struct.pack(">I", len(profile) + 11) + b"colr\2\0\0" + profile
    size = struct.pack(">I", int.from_bytes(data[header : header + 4]) + len(box) - 15)
    return data[:header] + size + data[header + 4 : old] + box + data[old + 15 :]


def test_colour_profiles_are_applied():
    adobe = imagecodecs.cms_profile("adobergb")
    expected = ImageCms.profileToProfile(Image.fromarray(PIXELS), io.BytesIO(adobe), ImageCms.createProfile("sRGB"))
    assert difference(expected, PIXELS).mean() > 6
    jpeg = saved(PIXELS, "JPEG", icc_profile=adobe, quality=100, subsampling=0)
    others = [saved(PIXELS, "PNG", icc_profile=adobe), tiff(DEEP * 257, iccprofile=adobe), jp2_with(adobe)]
    for data in (jpeg, *others, tiff(PIXELS / 255, iccprofile=adobe)):
        assert difference(images.read_image(data), expected).mean() < 1 and not images.probe(data).plain
    assert difference(images.read_reduced(jpeg, 8).pixels, np.asarray(expected)[::8, ::8]).mean() < 1
    assert difference(images.to_rgb(Image.open(io.BytesIO(jpeg))), expected).mean() < 1
    linear = saved(Image.new("L", (8, 8), 55), "PNG", icc_profile=imagecodecs.cms_profile("gray", gamma=1.0))
    assert difference(images.read_image(linear), 128).max() <= 1


def test_srgb_and_unusable_profiles_change_nothing():
    for profile in (imagecodecs.cms_profile("srgb"), imagecodecs.cms_profile("gray", gamma=1.0), b"damaged"):
        data = saved(PIXELS, "PNG", icc_profile=profile)
        assert images.probe(data).plain and np.array_equal(images.read_image(data), PIXELS)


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

"""TIFF, against tifffile and Pillow."""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

VOXEL = {"resolution": (4, 5), "metadata": {"spacing": 0.5, "unit": "um"}}


def series(path):
    with tifffile.TiffFile(path) as file:
        return file.series[0].axes, file.asarray()


def settings(besag, source, *flags):
    done = besag("deblur", source, "-k", "point.txt", "-o", "out.tif", "--json", *flags)
    return json.loads(done.stdout)["settings"]


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize(
    "options",
    [
        {"rowsperstrip": 7},
        {"tile": (16, 32), "compression": "zlib", "byteorder": ">"},
        {"bigtiff": True, "metadata": None},
        {"truncate": True},
    ],
)
def test_types_and_storage(besag, noise, dtype, options):
    stack = noise((5, 20, 45), dtype)
    tifffile.imwrite("in.tif", stack, **options)
    besag.copy("in.tif", "out.tif")
    result = tifffile.imread("out.tif")
    assert result.dtype == ("f4" if dtype == "f2" else dtype)
    assert_allclose(result, stack, atol=1e-6)


@pytest.mark.parametrize(
    ("shape", "axes", "options"),
    [
        ((20, 45, 3), "YXS", {"photometric": "rgb"}),
        ((2, 20, 45, 4), "ZYXS", {"photometric": "rgb", "extrasamples": ["assocalpha"]}),
        ((20, 45, 2), "YXS", {"photometric": "minisblack", "extrasamples": ["unassalpha"]}),
        ((3, 20, 45), "SYX", {"photometric": "rgb", "planarconfig": "separate", "tile": (16, 16)}),
        ((20, 45, 5), "YXC", {"photometric": "minisblack", "planarconfig": "contig"}),
        ((1, 20, 45), "ZYX", {}),
    ],
)
def test_samples(besag, noise, shape, axes, options):
    pixels = noise(shape, np.uint16)
    tifffile.imwrite("in.tif", pixels, **options)
    besag.copy("in.tif", "out.tif")
    assert series("out.tif")[0] == axes
    assert_array_equal(series("out.tif")[1], pixels, strict=True)
    with tifffile.TiffFile("in.tif") as source, tifffile.TiffFile("out.tif") as result:
        for name in "photometric", "extrasamples", "planarconfig":
            assert getattr(result.pages[0], name) == getattr(source.pages[0], name)


def test_planar_colour_becomes_a_picture(besag, photo):
    tifffile.imwrite("in.tif", photo.transpose(2, 0, 1), photometric="rgb", planarconfig="separate")
    besag.copy("in.tif", "out.png")
    assert_array_equal(Image.open("out.png"), photo)


@pytest.mark.parametrize(
    ("mode", "compression", "shown"),
    [
        ("1", "group4", "L"),
        ("P", "packbits", "RGB"),
        ("RGB", "tiff_lzw", "RGB"),
        ("YCbCr", "jpeg", "RGB"),
    ],
)
def test_pillows_files_are_read_as_shown(besag, photo, mode, compression, shown):
    Image.fromarray(photo).convert(mode).save("in.tif", compression=compression)
    expected = np.array(Image.open("in.tif").convert(shown), float)
    assert_allclose(besag.read("in.tif"), expected, atol=2 if compression == "jpeg" else 0)


def test_zero_for_white_is_inverted(besag, noise):
    pixels = noise((9, 11), np.uint16)
    tifffile.imwrite("in.tif", pixels, photometric="miniswhite")
    assert_array_equal(besag.read("in.tif"), 65535 - pixels)


@pytest.mark.parametrize("truncate", [False, True])
def test_a_hyperstack_keeps_its_axes_and_voxel(besag, noise, truncate):
    stack = noise((2, 4, 3, 9, 11), np.uint16)
    metadata = {"axes": "TZCYX", "finterval": 2.5, **VOXEL["metadata"]}
    options = {"resolution": VOXEL["resolution"], "metadata": metadata, "truncate": truncate}
    tifffile.imwrite("in.tif", stack, imagej=True, **options)
    besag.copy("in.tif", "out.tif")
    with tifffile.TiffFile("out.tif") as file:
        assert file.series[0].axes == metadata.pop("axes")
        assert metadata.items() <= file.imagej_metadata.items()
        assert file.pages[0].resolution == VOXEL["resolution"]
        start = file.pages[0].dataoffsets[0]
    # ImageJ reads all the pages as one block.
    assert Path("out.tif").read_bytes()[start : start + stack.nbytes] == stack.tobytes()


def test_ome_keeps_its_axes_and_voxel(besag, noise):
    stack = noise((2, 5, 9, 11), np.uint16)
    sizes = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.2, "PhysicalSizeZ": 0.5}
    tifffile.imwrite("in.ome.tif", stack, metadata={"axes": "CZYX", **sizes})
    found = settings(besag, "in.ome.tif")
    assert (found["axes"], found["spacing"]) == ("czyx", [0.5, 0.2, 0.25])
    besag.copy("in.ome.tif", "out.ome.tif")
    with tifffile.TiffFile("out.ome.tif") as file:
        assert (file.series[0].kind, file.series[0].axes) == ("ome", "CZYX")
        pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
        assert sizes.items() <= pixels.items()
        assert_array_equal(file.asarray(), stack)


def test_the_file_gives_axes_and_spacing_unless_the_user_does(besag, noise):
    metadata = {"axes": "ZYX", **VOXEL["metadata"]}
    tifffile.imwrite("in.tif", noise((5, 9, 3)), imagej=True, resolution=(4, 5), metadata=metadata)
    found = settings(besag, "in.tif")
    assert (found["axes"], found["spacing"]) == ("zyx", [0.5, 0.2, 0.25])
    assert settings(besag, "in.tif", "--spacing", "3,1,1")["spacing"] == [3, 1, 1]
    found = settings(besag, "in.tif", "--axes", "tyx")
    assert (found["axes"], found["spacing"]) == ("tyx", [0.2, 0.25])
    assert series("out.tif")[0] == "TYX"


def test_unnamed_axes_must_be_named(besag, noise):
    stack = noise((2, 5, 9, 11))
    tifffile.imwrite("in.tif", stack)
    assert "axes" in besag.refused_copy("in.tif")
    besag.copy("in.tif", "out.tif", "--axes", "czyx")
    assert series("out.tif")[0] == "CZYX"
    assert_array_equal(series("out.tif")[1], stack)


def test_thumbnails_are_skipped_and_odd_pages_refused(besag, noise):
    pixels = noise((9, 11))
    tifffile.imwrite("in.tif", pixels, metadata=None)
    tifffile.imwrite("in.tif", pixels[::2], append=True, subfiletype=1, metadata=None)
    assert_array_equal(besag.read("in.tif"), pixels)
    tifffile.imwrite("in.tif", pixels[::2], append=True, metadata=None)
    assert "page 2 differs" in besag.refused_copy("in.tif")


def test_a_stack_that_lost_its_last_pages_is_refused(besag, noise):
    with tifffile.TiffWriter("in.tif") as file:
        for page in noise((4, 9, 11)):
            file.write(page, metadata=None)
    with tifffile.TiffFile("in.tif") as file:
        end = file.pages[2].offset
    Path("in.tif").write_bytes(Path("in.tif").read_bytes()[:end])
    assert "truncated" in besag.refused_copy("in.tif")


def test_a_page_with_its_former_stacks_description(besag, noise):
    page = noise((30, 40))
    tifffile.imwrite("in.tif", page, description="ImageJ=1.54\nimages=9\nslices=9", metadata=None)
    assert_array_equal(besag.read("in.tif"), page, strict=True)


def test_a_palette_of_bytes_is_not_black(besag, noise):
    indices, colours = noise((9, 11)), noise((3, 256))
    tifffile.imwrite("in.tif", indices, colormap=np.uint16(colours))
    assert_array_equal(besag.read("in.tif"), colours.T[indices])


def test_a_raw_files_preview_is_refused(besag, noise):
    with tifffile.TiffWriter("in.dng") as file:
        file.write(noise((9, 11)), subfiletype=1, subifds=1)
        file.write(noise((90, 110)))
    assert "preview" in besag.refused_copy("in.dng")


@pytest.mark.parametrize(("bits", "expected"), [(4, [170, 187, 204]), (12, [0xABC, 0xDEF, 0x123])])
def test_packed_samples(besag, bits, expected):
    tifffile.imwrite("in.tif", np.uint8([[0xAB, 0xCD, 0xEF, 0x12, 0x30]]), metadata=None)
    with tifffile.TiffFile("in.tif", mode="r+") as file:
        file.pages[0].tags["BitsPerSample"].overwrite(bits)
        file.pages[0].tags["ImageWidth"].overwrite(3)
    assert_array_equal(besag.read("in.tif"), [expected])

"""intrinsic and train_shading, on a scene of another make than those it was trained on."""

import besag
import numpy as np
import pytest
from scipy import ndimage


def painted_ball(size=150):
    """A bumpy ball with coloured spots, as linear image, shading, reflectance and mask."""
    y, x = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    height = np.sqrt(np.maximum(1.05 - x * x - y * y, 0)) + 0.03 * np.sin(14 * x) * np.cos(11 * y)
    down, across = np.gradient(height * size / 2)
    facing = (0.8 + 0.5 * across + 0.3 * down) / np.sqrt(1 + across**2 + down**2)
    shading = 0.1 + 0.9 * facing.clip(0)
    reflectance = np.full((size, size, 3), 0.85)
    spots = [
        (-0.4, -0.3, (0.6, 0.1, 0.1)),
        (0.3, 0.1, (0.1, 0.2, 0.5)),
        (-0.2, 0.5, (0.1, 0.4, 0.1)),
    ]
    for row, column, colour in spots:
        reflectance[np.hypot(y - row, x - column) < 0.27] = colour
    reflectance = ndimage.gaussian_filter(reflectance, (0.7, 0.7, 0))
    image = shading[..., None] * reflectance
    image += np.random.default_rng(0).normal(0, 0.001, image.shape)
    return image, shading, reflectance, np.hypot(y, x) < 0.95


IMAGE, SHADING, REFLECTANCE, MASK = painted_ball()


def error(shading):
    """Of the logarithm, up to a constant."""
    return np.std(np.log(shading[MASK] / SHADING[MASK]))


UNSEPARATED = error(IMAGE.mean(2))


def srgb(linear):
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * abs(linear) ** (1 / 2.4) - 0.055)


def test_paint_is_taken_out_of_the_shading():
    shading, reflectance = besag.intrinsic(IMAGE, MASK, linear=True)
    assert error(shading) < 0.15 * UNSEPARATED
    assert shading.dtype == reflectance.dtype == np.float32
    assert reflectance.max() == pytest.approx(1)
    assert not shading[~MASK].any()
    assert not reflectance[~MASK].any()


def test_grey_pictures_go_by_pattern_alone():
    shading, reflectance = besag.intrinsic(IMAGE.mean(2), MASK, linear=True)
    assert error(shading) < 0.4 * UNSEPARATED
    assert reflectance.shape == MASK.shape
    as_rgb, _ = besag.intrinsic(np.dstack([IMAGE.mean(2)] * 3), MASK, linear=True)
    assert np.array_equal(as_rgb, shading)


def test_srgb_is_decoded_and_the_results_stay_encoded():
    encoded = np.uint8(np.rint(255 * srgb(IMAGE / IMAGE.max())))
    shading, reflectance = besag.intrinsic(encoded, MASK)
    assert error(np.float64(shading) ** 2.2) < 0.15 * UNSEPARATED
    assert np.allclose((shading[..., None] * reflectance)[MASK], encoded[MASK], rtol=1e-5)


def test_a_highlight_changes_little():
    glinting = IMAGE.copy()
    glinting[20, 75] = 60
    assert error(besag.intrinsic(glinting, MASK, linear=True)[0]) < 0.2 * UNSEPARATED


def test_labels_mark_the_paint_in_each_direction():
    *_, labels = besag.intrinsic(IMAGE, MASK, linear=True, return_labels=True)
    for index, axis in enumerate((1, 0)):
        paint, shade = (
            abs(np.diff(np.log(part), axis=axis, append=0))
            for part in (REFLECTANCE.mean(2), SHADING)
        )
        inside = ndimage.binary_erosion(MASK)
        assert labels[inside & (paint > 0.15), index].mean() > 0.85
        assert labels[inside & (shade > 0.04) & (paint < 0.001), index].mean() < 0.2
    assert not labels[~MASK].any()


def test_what_lies_outside_the_mask_or_under_clear_alpha_is_ignored():
    expected = besag.intrinsic(IMAGE, MASK, linear=True)
    spoiled = np.where(MASK[..., None], IMAGE, np.nan)
    assert np.array_equal(besag.intrinsic(spoiled, 255 * MASK, linear=True)[1], expected[1])
    shading, reflectance = besag.intrinsic(np.dstack([spoiled, 0.5 * MASK]), linear=True)
    assert np.array_equal(shading, expected[0])
    assert np.array_equal(reflectance, np.dstack([expected[1], 0.5 * MASK]))


@pytest.mark.parametrize("linear", [False, True])
def test_scaling_the_image_scales_the_shading(linear):
    shading, reflectance = besag.intrinsic(IMAGE, linear=linear)
    scaled = besag.intrinsic(4096 * IMAGE, linear=linear)
    assert np.allclose(scaled[0], 4096 * shading, rtol=1e-5)
    assert np.allclose(scaled[1], reflectance, rtol=1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (1, 200), (200, 1, 3), (2, 2, 1), (57, 121, 3)])
@pytest.mark.parametrize("black", [0, 0.5, 1])
def test_the_product_holds_for_tiny_black_and_scattered_pixels(shape, black):
    rng = np.random.default_rng(0)
    image = (rng.random(shape) - 0.05) * (rng.random(shape) >= black)
    mask = rng.random(shape[:2]) < 0.6
    mask[0, 0] = True
    shading, reflectance = besag.intrinsic(image, mask)
    assert (shading[mask] > 0).all()
    assert np.allclose((shading.T * reflectance.T).T[mask], image[mask], atol=1e-6)


def test_threads_do_not_change_a_bit():
    large = np.tile(IMAGE, (3, 3, 1))
    seen = []
    alone = besag.intrinsic(large, threads=1, progress=seen.append)
    assert np.array_equal(alone[0], besag.intrinsic(large, threads=3)[0])
    assert seen == sorted(seen)
    assert any(0 < fraction < 1 for fraction in seen)
    with pytest.raises(ZeroDivisionError):
        besag.intrinsic(large, progress=lambda fraction: 1 / (fraction == 0))


@pytest.mark.parametrize(
    ("image", "mask", "words"),
    [
        (IMAGE, MASK & False, "mask is empty"),
        (IMAGE, MASK[1:], "mask is 149x150"),
        (np.zeros((5, 5, 4)), None, "wholly transparent"),
        (np.zeros((5, 5, 5)), None, "must be one picture"),
        (np.zeros(5), None, "must be one picture"),
        (np.zeros((0, 5)), None, "no pixels"),
        (IMAGE * np.inf, MASK, "infinite"),
        (IMAGE * 1e300, MASK, "too large"),
    ],
)
def test_bad_input_is_named(image, mask, words):
    with pytest.raises(ValueError, match=words):
        besag.intrinsic(image, mask)


def test_training_on_drawn_scenes_learns_the_task():
    model = besag.train_shading(steps=500, linear=True)
    assert error(besag.intrinsic(IMAGE, MASK, linear=True, model=model)[0]) < 0.5 * UNSEPARATED
    with pytest.raises(ValueError, match="patches is not a trained patch set"):
        besag.upscale(IMAGE, patches=model)


def test_training_learns_what_the_examples_say():
    """These say that the spots are shadows, and that everything else is paint."""
    spots = REFLECTANCE.mean(2)
    model = besag.train_shading([IMAGE], [spots * MASK], linear=True, steps=300)
    shading, _ = besag.intrinsic(IMAGE, MASK, linear=True, model=model)
    assert np.std(np.log(shading[MASK] / spots[MASK])) < 0.3 * UNSEPARATED


def test_training_is_the_same_on_any_threads():
    one, two = (bytes(besag.train_shading(steps=20, threads=threads)) for threads in (1, 2))
    assert one == two


@pytest.mark.parametrize(
    ("images", "shadings", "words"),
    [
        ([IMAGE], [], "shadings has 0 pictures, but images has 1"),
        ([IMAGE], [SHADING[1:]], r"shadings\[0\] is 149x150"),
        ([IMAGE], [0 * SHADING], r"shadings\[0\] is black"),
        ([IMAGE * np.nan], [SHADING], r"images\[0\]: .*NaN"),
        ([IMAGE[:9]], [SHADING[:9]], "1350 lit pixels"),
    ],
)
def test_bad_training_examples_are_named(images, shadings, words):
    with pytest.raises(ValueError, match=words):
        besag.train_shading(images, shadings)

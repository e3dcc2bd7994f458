"""The fully connected field, against mean field with its kernels written out in full."""

import besag
import numpy as np
import pytest
from creatures import scene
from scipy import ndimage, special


def rough(mask, classes=2):
    """What a network might say: right in the large, and blurred."""
    noise = np.random.default_rng(0).standard_normal((*mask.shape, classes))
    logits = 10 * ndimage.gaussian_filter(noise, (3, 3, 0))
    logits[..., 1] += 6 * ndimage.gaussian_filter(np.float64(mask), 4) - 3
    return special.softmax(logits, -1)


def written_out(image, chances, appearance, reach, tolerance, smoothness, radius, iterations):
    places = np.indices(image.shape[:2]).reshape(2, -1).T

    def kernel(features):
        lengths = (features**2).sum(1)
        weights = np.exp(features @ features.T - (lengths + lengths[:, None]) / 2)
        return weights / np.sqrt(np.outer(weights.sum(0), weights.sum(1)))

    colours = image.reshape(len(places), -1) / tolerance
    pull = appearance * kernel(np.hstack([places / reach, colours]))
    pull += smoothness * kernel(places / radius)
    beliefs = own = chances.reshape(len(places), -1)
    for _ in range(iterations):
        beliefs = special.softmax(np.log(own) + pull @ beliefs, 1)
    return beliefs.reshape(chances.shape)


@pytest.mark.parametrize("classes", [2, 5, 9])
@pytest.mark.parametrize(("appearance", "most_error"), [(0, 0.002), (3, 0.02)])
def test_it_is_mean_field_on_the_stated_model(classes, appearance, most_error):
    picture, mask = scene(0, (20, 70), size=0.12)
    chances = rough(mask, classes)
    model = {"reach": 15, "tolerance": 20, "smoothness": 2, "radius": 2, "iterations": 3}
    expected = written_out(picture, chances, appearance, **model)
    found = besag.refine(picture, chances, appearance=appearance, **model)
    assert abs(found - expected).sum(-1).mean() / 2 < most_error
    assert abs(chances - expected).sum(-1).mean() / 2 > 4 * most_error


def test_the_defaults_snap_a_rough_mask_to_the_edges():
    picture, mask = scene(1)
    chances = rough(mask)
    for image in picture, picture[..., 1]:
        wrong = np.mean(besag.refine(image, chances).argmax(-1) != mask)
        assert wrong < np.mean(chances.argmax(-1) != mask) / 3


def test_threads_units_and_layout_do_not_matter():
    picture, mask = scene(2, (200, 300))
    chances = np.float32(rough(mask, 3))
    expected = besag.refine(picture, chances, threads=1)
    np.testing.assert_allclose(expected.sum(-1), 1, atol=1e-5)
    assert np.array_equal(besag.refine(picture, np.asfortranarray(chances), threads=3), expected)
    assert abs(besag.refine(picture / 256, 256 * chances) - expected).max() < 1e-3


@pytest.mark.parametrize("shape", [(1, 1), (1, 90), (70, 2)])
def test_a_constant_image_and_hard_or_missing_labels_give_no_nan(shape):
    chances = np.zeros((*shape, 2))
    chances[0, 0, 1] = 1
    found = besag.refine(np.ones(shape), chances, tolerance=1e-30, reach=1e-30)
    np.testing.assert_allclose(found.sum(-1), 1, atol=1e-5)
    assert found[0, 0, 1] > 0.99


@pytest.mark.parametrize(
    ("chances", "cause"),
    [
        (np.ones((2, 8, 9)), "probabilities is 2x8x9, but must be 8x9x9"),
        (np.ones((8, 9)), "two or more classes"),
        (-np.ones((8, 9, 2)), "take their softmax"),
        (np.full((8, 9, 2), np.nan), "not finite"),
    ],
)
def test_bad_probabilities_are_named(chances, cause):
    with pytest.raises(ValueError, match=cause):
        besag.refine(np.ones((8, 9)), chances)

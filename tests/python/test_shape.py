"""Learning a shape from drawn creatures, and finding others."""

import struct
import zlib

import besag
import numpy as np
import pytest
from creatures import scene
from test_segment import overlap

EXAMPLES = [scene(seed, facing=(-1) ** seed) for seed in range(20)]


@pytest.fixture(scope="module")
def shape():
    return besag.train_shape(*zip(*EXAMPLES, strict=True))


@pytest.mark.parametrize(
    "pose",
    [
        {},
        {"facing": -1},
        {"shape": (260, 340), "size": 0.1, "centre": (0.6, 0.25), "facing": -1},
        {"shape": (900, 700), "size": 0.2, "centre": (0.3, 0.55)},
    ],
)
def test_a_new_creature_is_found_at_any_place_size_and_facing(shape, pose):
    picture, truth = scene(100, **pose)
    assert overlap(besag.segment(picture, shape=shape), truth) > 0.88


def test_the_shape_parts_an_object_from_a_neighbour_of_its_own_colour(shape):
    picture, truth = scene(101)
    slab = np.zeros_like(truth)
    slab[:62, :90] = True
    picture[slab & ~truth] = np.random.default_rng(0).choice(picture[truth], (slab & ~truth).sum())
    found = besag.segment(picture, shape=shape)
    assert overlap(found, truth) > 0.8
    assert found[slab & ~truth].mean() < 0.25


def test_parts_follow_a_pose_that_no_average_mask_has(shape):
    """In heavy noise the pixels say little, so the outline comes from the parts."""
    truths = [mask[:, :: (-1) ** seed] for seed, (_, mask) in enumerate(EXAMPLES)]
    average = np.mean([np.roll(m, -12 * (i % 2), 1) for i, m in enumerate(truths)], 0) > 0.5
    rng, found, plain = np.random.default_rng(0), [], []
    for seed in range(102, 106):
        _, truth = scene(seed)
        picture = truth + rng.normal(0, 0.5, truth.shape)
        found.append(overlap(besag.segment(picture, shape=shape), truth))
        plain.append(overlap(average, truth))
    assert np.mean(found) > np.mean(plain) + 0.08 > 0.7


def test_the_same_input_gives_the_same_model_and_mask(shape, tmp_path):
    images, masks = zip(*EXAMPLES, strict=True)
    again = besag.train_shape(images, [255 * mask for mask in masks], threads=3)
    assert bytes(again) == bytes(shape)
    shape.save(tmp_path / "creature.besag")
    picture, _ = scene(107)
    found = besag.segment(picture, shape=besag.load(tmp_path / "creature.besag"), threads=3)
    assert np.array_equal(found, besag.segment(picture, shape=shape, threads=1))


@pytest.mark.parametrize("size", [(1, 1), (2, 300), (40, 40)])
def test_a_constant_or_tiny_image_is_no_fault(shape, size):
    assert besag.segment(np.ones(size), shape=shape).shape == size


@pytest.mark.parametrize(
    "mask", [np.eye(60, 80), np.pad([[1]], ((0, 59), (0, 79))), np.tri(60, 80)]
)
def test_one_example_of_any_form_can_be_learnt(mask):
    learnt = besag.train_shape([mask], [mask], parts=2)
    assert besag.segment(mask, shape=learnt).shape == mask.shape


def test_bad_training_sets_are_named():
    picture, mask = EXAMPLES[0]
    for images, masks, cause in [
        ([], [], "images is empty"),
        ([picture], [], "masks has 0 items, but images has 1"),
        ([picture] * 2, [mask, mask.T], r"images\[1\]: the mask is 200x150, but must be 150x200"),
        ([picture], [0 * mask], "shows no object"),
        ([np.ones((5, 6, 7))], [mask], "must be flat"),
    ]:
        with pytest.raises(ValueError, match=cause):
            besag.train_shape(images, masks)


@pytest.mark.parametrize(
    ("place", "cause"),
    [(16, "no valid structure_sizes"), (56, "no valid structure"), (-4, "range")],
)
def test_a_file_of_another_kind_or_with_wild_numbers_is_refused(shape, tmp_path, place, cause):
    content = bytearray(bytes(shape)[:-4])
    struct.pack_into("<f", content, place, 1e9)
    (tmp_path / "wild.besag").write_bytes(content + struct.pack("<I", zlib.crc32(content)))
    with pytest.raises(ValueError, match=cause):
        besag.segment(np.ones((9, 9)), shape=besag.load(tmp_path / "wild.besag"))

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ready_networks import site
from scipy.linalg import sqrtm
from sklearn.metrics import average_precision_score

from mmpops.runtime.spaces import Sightings
from mmpops.two_step import colour
from mmpops.two_step.cameras import Cameras
from mmpops.two_step.gallery import fit_space
from mmpops.two_step.metric import Metric, damping
from mmpops.two_step.model import TwoStepModel
from mmpops.two_step.neighbours import pooled
from mmpops.two_step.shard import Shard, choose_shards
from mmpops.vectors import unit


def across(queries, gallery, seen, people):
    """The mAP of the first camera's people in the second, by scikit-learn."""
    asked, searched = np.flatnonzero(seen.cameras == 0)[::4], seen.cameras == 1
    table = queries[asked] @ gallery[searched].astype('f4').T
    rows = zip(people[asked], table)
    return np.mean([average_precision_score(people[searched] == p, row) for p, row in rows])


def fitted(seen, people, shard=None):
    space = fit_space(seen, Cameras.of(seen), '', shard)
    return across(space.place(seen.embeddings, seen.cameras), space.embeddings, seen, people)


def test_a_gallery_fits_itself_and_labels_add_more():
    seen, people = site(5)
    plain = across(unit(seen.embeddings), unit(seen.embeddings), seen, people)
    shard = Shard.fit(*site(5, first=1), labelled=True)
    assert shard.across
    assert plain + 0.2 < fitted(seen, people) < fitted(seen, people, shard) - 0.02


def test_a_camera_is_centred_as_far_as_it_has_seen_people():
    crowd, _ = site(5, people=200, cameras=1, views=1)
    loiterer = np.repeat(crowd.embeddings[:1] + 2, 300, 0)
    rows = np.vstack([crowd.embeddings, crowd.embeddings + 3, loiterer])
    cameras = np.repeat([0, 1, 2], [200, 200, 300])
    own = Cameras.of(Sightings(rows, np.arange(700), cameras, np.zeros(700)))
    assert own.people[2] == pytest.approx(1) and own.people[0] > 100
    assert (own.centres()[1] - own.centres()[0]).mean() == pytest.approx(3, abs=0.15)
    assert np.allclose(own.centres()[2], own.overall(), atol=0.02)  # her looks are not the camera's


def test_damping_is_whitening_within_people():
    rng = np.random.default_rng(0)
    points, changes = rng.normal(size=(50, 4)), rng.normal(size=(30, 4)) * [9, 3, 1, 0.1]
    scatter, mapped = changes.T @ changes, points @ damping(points, changes, 0.01)
    expected = points @ np.linalg.inv(sqrtm(scatter / scatter.trace() + 0.01 * np.eye(4)))
    assert np.allclose(mapped @ mapped.T, expected @ expected.T, atol=1e-3)


def test_colour_counts_less_beside_a_clearer_embedder():
    rng, people = np.random.default_rng(0), np.arange(400) // 4

    def cue(width, noise):
        return np.tile(rng.normal(size=(100, 32))[people] + noise * rng.normal(size=(400, 32)), 15)[
            :, :width
        ]

    colours, pictures = cue(colour.WIDTH, 1), np.arange(400)
    shares = [
        Metric.principal(np.hstack([cue(32, noise), colours]), pictures, 0.25).share
        for noise in (0.1, 1)
    ]
    assert shares[0] < 0.25 and shares[1] == 0.5


def test_each_camera_takes_its_own_domain_whatever_is_learned_later():
    shards = {str(seed): Shard.fit(*site(seed, cameras=1, first=1), True) for seed in (5, 6)}
    parts = [site(seed, cameras=1)[0].embeddings for seed in (6, 5, 7)]
    seen = Sightings(np.vstack(parts), np.arange(720), np.arange(720) // 240, np.zeros(720))
    assert choose_shards(shards, Cameras.of(seen)) == ['6', '5', '']
    later = shards | dict(far=Shard.fit(*site(8), labelled=True))
    assert choose_shards(later, Cameras.of(seen)) == ['6', '5', 'far']
    before, after = (
        TwoStepModel(None, None, 0, 64, own).spaces('', seen) for own in (shards, later)
    )
    assert [np.array_equal(a.embeddings, b.embeddings) for a, b in zip(before, after)] == [1, 1, 0]


def test_a_track_is_pooled_and_companions_are_not():
    def at(*degrees):
        return np.stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], 1).astype('f4')

    def result(pictures, times):
        seen = Sightings(None, np.array(pictures), np.zeros(2), np.array(times))
        return pooled(at(-30, 30), seen, new_people=1)

    assert np.allclose(result([0, 1], [0.0, 1]), at(-15, 15), atol=1e-6)
    for apart in ([0, 0], [0.0, 0]), ([0, 1], [0.0, 9]), ([0, 1], [np.nan] * 2):
        assert np.allclose(result(*apart), at(-30, 30), atol=1e-6)


@given(st.sampled_from([1, 2, 9, 149, 150, 300]), st.integers(1, 300), st.booleans(), st.booleans())
def test_any_gallery_gives_finite_similarities_of_at_most_one(count, cameras, same, together):
    rows = site(count, people=count, cameras=1, views=1)[0].embeddings.astype('f2')
    rows, numbers = rows[:1].repeat(count, 0) if same else rows, np.arange(count)
    pictures = numbers // (3 if together else 1)
    seen = Sightings(rows, pictures, pictures % cameras, pictures.astype(float))
    (space,) = TwoStepModel(None, None, 0).spaces('', seen)
    similarities = (
        space.place(rows[:2].astype('f4'), np.array([0, -1])[:count]) @ space.embeddings.T
    )
    assert np.abs(similarities).max() <= 1.01


def test_colours_are_known_in_shade_and_by_their_place():
    def person(shirt, trousers, light=1.0):
        return (np.repeat([shirt, trousers], 40, 0)[:, None].repeat(30, 1) * light).astype('u1')

    red, blue = (40, 40, 220), (220, 40, 40)
    crops = person(red, blue), person(red, blue, 0.6), person(blue, red)
    own, shaded, swapped = colour.colour_bands(crops)
    assert own @ own == pytest.approx(1) and own @ shaded > 2 * own @ swapped

"""Final effort."""

from dataclasses import replace

import numpy as np
import pytest

from poise.physics_core.simulation import simulate
from shots import captured, shove


@pytest.fixture(scope="module")
def stride():
    shot = captured("walk", 1, effort="final", keep_closed=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("poise.physics_core.search.optimiser.EFFORT", 20)
        yield shot, simulate(shot)


def test_any_number_of_cores_gives_the_same_take(stride):
    shot, take = stride
    shares = []
    parallel = simulate(shot, shares.append, jobs=2)
    assert np.array_equal(parallel.clip.rotations, take.clip.rotations)
    assert shares == sorted(shares)
    assert shares[0] >= 0
    assert shares[-1] == pytest.approx(1)


def test_a_new_seed_gives_another_take_and_neither_is_worse_than_the_draft(stride):
    shot, take = stride
    other, draft = simulate(replace(shot, seed=1)), simulate(replace(shot, effort="draft"))
    assert np.abs(other.clip.positions_m - take.clip.positions_m).max() > 0.001
    assert max(take.pose_error_m, other.pose_error_m) <= draft.pose_error_m


@pytest.mark.slow
def test_it_stays_up_where_the_draft_falls(monkeypatch):
    monkeypatch.setattr("poise.physics_core.search.optimiser.EFFORT", 20)
    calm = captured("run", 2, keep_closed=False)
    hits = (replace(calm, pushes=shove(impulse, 180, 0.1)) for impulse in range(60, 250, 15))
    shot = next(shot for shot in hits if simulate(shot).fell_at_s is not None)
    take = simulate(replace(shot, effort="final"))
    assert take.fell_at_s is None
    assert take.assist.peak == 0

"""The product's actuator in PyBullet, against the closed forms of a spring and a damper."""

import numpy as np
import pytest

from poise.physics_core.dynamics.muscles import Gains
from poise.physics_core.shot import PHYSICS_HZ, MuscleStyle
from shots import hinge_angles


@pytest.mark.parametrize(("damping", "overshoot"), [(2, 0.605), (12.6, 0), (30, 0)])
def test_a_hinge_follows_the_closed_form_step_response(damping, overshoot):
    response = hinge_angles(1.0, (40, damping), seconds=3, target_rad=0.2) / 0.2
    times_s = np.arange(1, len(response) + 1) / PHYSICS_HZ
    a, b = np.roots([1, damping, 40]).astype(complex)
    expected = 1 - ((b * np.exp(a * times_s) - a * np.exp(b * times_s)) / (b - a)).real
    assert response == pytest.approx(expected, abs=0.035)
    assert max(response.max() - 1, 0) == pytest.approx(overshoot, rel=0.05, abs=1e-3)


def test_a_style_gives_any_inertia_the_same_critical_response():
    style = MuscleStyle(stiffness=40, damping_ratio=1)
    assert Gains.of(style, 1.0) == pytest.approx((40, 12.65), abs=0.01)
    light, heavy = (hinge_angles(i, Gains.of(style, i), 1, target_rad=0.2) for i in (0.03, 8.0))
    assert light == pytest.approx(heavy, abs=1e-4)


@pytest.mark.parametrize("inertia", [0.022, 1.0])
def test_a_loaded_joint_has_the_stiffness_it_was_asked_for(inertia):
    angles = hinge_angles(inertia, (400, 40), seconds=1.5, load_nm=40)
    assert 40 / angles[-20:] == pytest.approx(400, rel=0.01)


def test_a_muscle_gives_no_more_than_its_cap():
    angles = hinge_angles(1.0, (1000, 0), seconds=0.25, target_rad=2, cap_nm=10)
    assert angles[-1] == pytest.approx(10 * 0.25**2 / 2, rel=0.03)


def test_a_ligament_stops_a_limp_joint():
    angles = hinge_angles(0.03, (0, 0.2), seconds=1, load_nm=10, limit_rad=0.5)
    assert 0.5 < angles[-1] <= angles.max() < 0.5 + np.radians(5)

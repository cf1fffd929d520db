"""A changed push is simulated from where it lands, and gives the take of a full run."""

import dataclasses
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from poise.physics_core.directing import Keys, Pin, Span
from poise.physics_core.rollout import loop
from poise.physics_core.rollout.equality import same
from poise.physics_core.scenery import Motion
from poise.physics_core.search import optimiser
from poise.physics_core.shot import TICK_HZ, MuscleStyle, Push, Shot
from poise.physics_core.simulation import Simulator, simulate
from sets import ball, moved, on, slab, still
from shots import standing


def push(start_s, force_n=120.0, body="chest"):
    return Push(start_s, body, (force_n, 0.0, 0.0), 0.1)


def contents(value):
    """Every bit of a take but its processor time, worked out without `same`."""
    if dataclasses.is_dataclass(value):
        return {name: contents(each) for name, each in vars(value).items() if name != "cpu_s"}
    if isinstance(value, tuple):
        return tuple(map(contents, value))
    return value.tobytes() if isinstance(value, np.ndarray) else value


@pytest.fixture
def simulator():
    with closing(Simulator()) as simulator:
        yield simulator


@pytest.fixture
def ticks(monkeypatch):
    """Each tick that this process simulates."""
    seen, tick = [], loop._tick
    monkeypatch.setattr(loop, "_tick", lambda *given: seen.append(given[1]) or tick(*given))
    return seen


def edited(shot, random):
    """With one character's push added, removed, moved or made stronger."""
    cast = list(shot.characters)
    who = random.integers(len(cast))
    first_s, last_s = (shot.span.start_s, shot.span.end_s) if shot.span else (0, 0.6)
    pushes, start_s = list(cast[who].pushes), random.uniform(first_s + 0.02, last_s - 0.05)
    edit = random.choice(["add", "remove", "move", "move", "strengthen"]) if pushes else "add"
    if edit == "add":
        pushes.append(
            push(start_s, random.uniform(-900, 900), random.choice(["chest", "head"]).item())
        )
    else:
        old = pushes.pop(random.integers(len(pushes)))
        changed = {"move": replace(old, start_s=start_s), "strengthen": push(old.start_s, 1500.0)}
        pushes += [changed[edit]] if edit in changed else []
    cast[who] = replace(cast[who], pushes=tuple(pushes))
    return replace(cast[0], others=tuple(cast[1:]))


def crowded():
    pin = Pin("grip", "hand.L", np.arange(19) > 5, to_prop=0, snap=False)
    first = on(still(0.6, pins=(pin,)), slab(), props=(ball(Motion.still((0.6, -0.3, 1))),))
    return replace(first, others=(moved(still(0.6, controller="passive"), (-1.5, 0, 0)),))


SHOTS = {
    "assisted": lambda: standing(0.6, assist=1.0),
    "unassisted": lambda: standing(0.6),
    "pd": lambda: standing(0.6, controller="pd"),
    "simbicon": lambda: standing(0.6, controller="simbicon"),
    "span": lambda: standing(1.2, assist=1.0, span=Span(0.4, 1.0, 0.1)),
    "cast, prop, pin and scenery": crowded,
}


@pytest.mark.parametrize(("seed", "name"), list(enumerate(SHOTS)))
@pytest.mark.slow
def test_random_edits_of_the_pushes_give_the_takes_of_full_runs(simulator, seed, name):
    random = np.random.default_rng(seed)
    shot = edited(edited(SHOTS[name](), random), random)
    simulator.simulate(shot)
    for _ in range(2):
        shot = edited(shot, random)
        assert contents(simulator.simulate(shot)) == contents(simulate(shot))
        assert simulator.resumed_at_s is not None


@pytest.mark.parametrize("assist", [0.0, 1.0])
def test_only_what_follows_a_changed_push_is_simulated(simulator, ticks, assist):
    shot = standing(1.0, assist=assist)
    simulator.simulate(replace(shot, pushes=(push(0.2), push(0.7))))
    assert (simulator.resumed_at_s, ticks[0]) == (None, 0)
    # A run goes on for 0.05 s past its next hit.
    for last, from_s in (
        ([push(0.7, 90.0)], 0.7),
        ([push(0.6)], 0.6),
        ([push(0.9)], 0.75),
        ([], 0.95),
    ):
        ticks.clear()
        changed = replace(shot, pushes=(push(0.2), *last))
        take = simulator.simulate(changed)
        assert set(ticks) == set(range(round(from_s * TICK_HZ), TICK_HZ))
        assert len(ticks) <= len(set(ticks)) + 4
        assert simulator.resumed_at_s == pytest.approx(from_s)
        assert contents(take) == contents(simulate(changed))
    ticks.clear()
    simulator.simulate(changed)
    assert (ticks, simulator.resumed_at_s) == ([], 1.0)


def test_a_span_resumes_in_the_clips_own_time(simulator):
    shot = standing(1.0, span=Span(0.5, 0.9, 0.1))
    for force_n in (50.0, 90.0):
        simulator.simulate(replace(shot, pushes=(push(0.75, force_n),)))
    assert simulator.resumed_at_s == pytest.approx(0.75)


def test_a_run_whose_engine_was_freed_starts_again_from_its_own_hit(simulator):
    pushes = [push(start_s, 10.0) for start_s in (0.1, 0.15, 0.7, 0.72, 0.74, 0.76)]
    shot = standing(0.8)
    simulator.simulate(replace(shot, pushes=tuple(pushes)))
    shot = replace(shot, pushes=(pushes[0], *pushes[2:]))
    assert contents(simulator.simulate(shot)) == contents(simulate(shot))
    assert simulator.resumed_at_s == pytest.approx(0.1)


def test_any_other_change_gives_a_full_run(simulator):
    shot = standing(0.2, pushes=(push(0.1),))
    for change in ({"seed": 1}, {"muscles": MuscleStyle(300.0)}, {"keys": Keys(np.ones((1, 6)))}):
        simulator.simulate(shot)
        simulator.simulate(replace(shot, **change))
        assert simulator.resumed_at_s is None
    simulator.simulate(shot)
    shot.clip.positions_m[-1, -1, 0] += 1e-12
    assert contents(simulator.simulate(shot)) == contents(simulate(shot))
    assert simulator.resumed_at_s is None


def test_a_field_that_is_added_later_is_compared_too():
    newer = dataclasses.make_dataclass(
        "Newer", [("more", object, None)], bases=(Shot,), frozen=True
    )
    given = vars(standing(0.2))
    assert same(newer(**given, more={"a": [1.0]}), newer(**given, more={"a": [1.0]}))
    for one, other in ((0.0, -0.0), ((1,), (1, 2)), (np.zeros(2), np.zeros((1, 2))), (len, len)):
        assert not same(newer(**given, more=one), newer(**given, more=other))


def test_an_interrupted_run_and_an_overlong_one_are_not_kept():
    shot = standing(0.3)

    def interrupt(share):
        if share > 0.5:
            raise KeyboardInterrupt

    with closing(Simulator(most_ticks=30)) as simulator:
        with pytest.raises(KeyboardInterrupt):
            simulator.simulate(shot, interrupt)
        for each, kept in ((shot, True), (standing(0.5), False)):
            simulator.simulate(each)
            assert simulator.resumed_at_s is None
            simulator.simulate(each)
            assert (simulator.resumed_at_s is not None) == kept


@pytest.mark.slow
def test_final_effort_reuses_only_the_searches_that_had_the_same_allowance(simulator, monkeypatch):
    monkeypatch.setattr(optimiser, "_LEAST_EFFORT", 4)
    monkeypatch.setattr(optimiser, "EFFORT", 1)  # So that the allowance runs out, and soon.
    shot = still(0.3, effort="final")
    early, late = push(0.05, 600.0), push(0.15, 600.0)
    simulator.simulate(replace(shot, pushes=(early, late)))
    # The hits share what effort is left, so their number bears on each one's search.
    for pushes, from_s in (((early, push(0.15, -900.0)), 0.15), ((early,), 0.05)):
        changed = replace(shot, pushes=pushes)
        assert contents(simulator.simulate(changed)) == contents(simulate(changed))
        assert simulator.resumed_at_s == pytest.approx(from_s)

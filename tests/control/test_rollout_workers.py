"""The processes that run a training's episodes. They import this module, so it stays light."""

import multiprocessing
from contextlib import closing

import numpy as np
import pytest

from poise.physics_core.errors import InputError
from poise.physics_core.policy import Layer
from poise.physics_core.policy_spaces import Mirror
from poise.physics_core.training.rollout_workers import NoisyActor, Rehearsals, Scene

SAME = Mirror(np.arange(1), np.ones(1))
ACTOR = NoisyActor((Layer(np.ones((1, 1)), np.zeros(1)),), (SAME, SAME), np.zeros(1))


class Echo:
    """An environment of one step, whose reward is the seed."""

    def reset(self, seed, options):
        if options["vigour"] < 0:
            raise InputError("No such vigour.")
        return np.array([seed]), {}

    def step(self, action):
        return action, action[0], True, False, {}


def rewards(rehearsals, *scenes):
    return [episode.rewards[0] for episode in rehearsals.run(ACTOR, scenes, lambda: False)]


def test_more_jobs_than_a_process_pool_takes_on_windows():
    with closing(Rehearsals(Echo, 64)) as rehearsals:
        assert rewards(rehearsals, Scene(7), Scene(3)) == [7, 3]
    assert multiprocessing.active_children() == []


def test_a_refusal_comes_back_and_a_killed_process_is_one_sentence():
    with closing(Rehearsals(Echo, 1)) as rehearsals:
        with pytest.raises(InputError, match="No such vigour"):
            rewards(rehearsals, Scene(1, vigour=-1))
        (process,) = multiprocessing.active_children()
        process.kill()
        with pytest.raises(ChildProcessError, match="was killed"):
            rewards(rehearsals, Scene(1))

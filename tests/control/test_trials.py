"""Helper processes share final effort's trials, and change none of them."""

import multiprocessing
from contextlib import closing

import numpy as np

from poise.physics_core.control.common.goal_offsets import CHANNELS
from poise.physics_core.rollout.loop import first_moment, stacked
from poise.physics_core.search.trials import Stretch, Trials
from poise.physics_core.staging.stage import Stage
from shots import shove, standing
from waiting import wait_until


def test_trials_and_their_winner_are_the_same_with_a_helper_and_after_it_dies():
    stage = Stage.of(standing(0.6))
    start = first_moment(stage)
    nudges = start.actors[0].controller.nudges
    stretch = Stretch(start, 16, 0, nudges, (shove(300, 0, 0.0),), True, False)
    zero, *candidates = np.random.default_rng(0).normal(size=(5, 2, CHANNELS))

    def search(trials, order):
        trials.begin(stretch, zero)
        scores = trials.run([candidates[at] for at in order])
        costs = {at: score.cost for at, score in zip(order, scores, strict=True)}
        moments = trials.finish(candidates[min(costs, key=costs.get)])
        assert moments[-1].actors[0].fallen
        assert moments[-1].actors[0].controller.part is stage.parts[0]
        return costs, stacked([moment.actors[0] for moment in moments]).rotations.tobytes()

    with closing(Trials(stage)) as trials:
        alone = search(trials, range(4))
    with closing(Trials(stage, jobs=2)) as trials:
        trials.begin(stretch, zero)
        wait_until(lambda: trials.run([]) or trials.helpers_cpu_s)  # until the helper has loaded
        # The two take turns, so one of these orders gives the winner to the helper.
        for order in ([0, 1, 2, 3], [1, 0, 3, 2]):
            before_s = trials.helpers_cpu_s
            assert search(trials, order) == alone
            assert trials.helpers_cpu_s > before_s
        (helper,) = multiprocessing.active_children()
        helper.kill()
        assert search(trials, range(4)) == alone

"""The pool that training and final effort share. Its processes import this module."""

import multiprocessing
import time
from contextlib import closing

import pytest

from poise.physics_core.errors import InputError, require
from poise.physics_core.processes.pool import ProcessPool


def remember(kept, number):
    require(number >= 0, "No such number.")
    kept.append(number)
    return kept


def hang(kept):
    time.sleep(600)


def test_more_jobs_than_a_process_pool_takes_on_windows():
    with closing(ProcessPool(list, 64)) as pool:
        assert [kept[-1] for kept in pool.map(remember, (7, 3))] == [7, 3]
    assert multiprocessing.active_children() == []


def test_a_refusal_comes_back_and_a_killed_process_is_one_sentence():
    with closing(ProcessPool(list, 1)) as pool:
        pool.submit(remember, 1)
        with pytest.raises(InputError, match="No such number"):
            pool.submit(remember, -1).result()
        assert pool.submit(remember, 2).result() == [1, 2]
        (process,) = multiprocessing.active_children()
        process.kill()
        with pytest.raises(ChildProcessError, match="was killed"):
            pool.submit(remember, 3).result()


def test_closing_ends_a_call_that_is_under_way():
    with closing(ProcessPool(list, 1)) as pool:
        pool.submit(remember, 1).result()
        call = pool.submit(hang)
    assert call.done() and multiprocessing.active_children() == []

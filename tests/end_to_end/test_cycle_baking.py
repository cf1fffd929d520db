"""A closed cycle stays closed once it is baked."""

from poise.blender_addon.job import finish, prepare
from poise.blender_addon.settings import Settings
from poise.physics_core.maths.rotations import length
from poise.physics_core.simulation import simulate
from scenes import played


def test_a_closed_cycle_stays_closed_and_the_report_says_by_how_much(walker):
    def gap_m(**settings):
        job = prepare(walker, Settings(**settings))
        report = finish(job, simulate(job.shot), 0)
        joints = played(walker, list(report.bones.values()), (1, 39))[[0, -1], :, :3, 3]
        poses = joints - joints[:, :1]
        return length(poses[1] - poses[0]).max(), [aid.kind for aid in report.aids]

    (closed_m, aids), (open_m, no_aids) = gap_m(), gap_m(keep_closed=False)
    assert (aids, no_aids) == (["cycle"], [])
    assert closed_m < 0.001 < 0.01 < open_m

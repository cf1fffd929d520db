"""A trained policy from the command line, a .blend and a job file to keyframes."""

import shutil
from dataclasses import replace

import bpy
import pytest

from batches import job_file
from directed import shot_of
from poise.blender_addon import directing
from poise.blender_addon.batching.job_file import load_batch
from poise.blender_addon.batching.ledger import Ledger
from poise.blender_addon.batching.tasks import Outcome
from poise.blender_addon.cli import main
from poise.blender_addon.importing.loader import load_file
from poise.blender_addon.properties import saved_problems
from poise.blender_addon.properties.to_settings import settings_of
from poise.blender_addon.report_loading import load_report
from poise.blender_addon.samples.demo_character import add_demo_character
from poise.physics_core.errors import InputError
from poise.physics_core.policy_files import DEMO_POLICY, load_policy, save_policy
from scenes import played


@pytest.fixture
def demo(walker):
    """The demo character with no push, over its first second."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    rig = add_demo_character()
    directing.remove(rig, "pushes")
    rig.poise.use_range, rig.poise.frame_end = True, 25
    return rig


def policy_file(path, **changes):
    path.parent.mkdir(parents=True, exist_ok=True)
    save_policy(replace(load_policy(DEMO_POLICY), **changes), path)
    return path


def saved(path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(path), **options)
    return path


def bake(out, *arguments):
    return main(["bake", *map(str, arguments), "--out", str(out)])


def test_the_flag_alone_bakes_unassisted_and_the_report_names_the_policy(demo, tmp_path):
    source, policy = saved(tmp_path / "demo.blend"), load_policy(DEMO_POLICY)
    assert bake(tmp_path / "out", source, "--policy", "demo", "--push", "0.5:chest:50,0,0:0.1") == 0
    report = load_report(tmp_path / "out" / "demo.report.json")
    assert (report.controller, report.assist.peak, report.fell_at) == ("learned", 0, None)
    used = report.policy
    assert (used.file, used.clip, used.steered) == (DEMO_POLICY.name, policy.clip_name, False)
    assert (used.samples, used.seconds) == (policy.samples, policy.seconds)


def test_a_curve_steers_the_keyframes(demo, tmp_path):
    directing.set_policy(demo, policy_file(tmp_path / "turns.npz", steers=True))
    directing.add_curve(demo, [(3, 2), (9, 2)])
    assert bake(tmp_path / "out", saved(tmp_path / "demo.blend")) == 0
    report = load_report(tmp_path / "out" / "demo.report.json")
    assert report.policy.steered and not any("in-place" in text for text in report.notices)
    (rig,) = load_file(tmp_path / "out" / "demo.blend")
    hips = played(rig, ["Hips"], (1, 25))[:, 0, :2, 3]
    assert hips[0] == pytest.approx((3, 2), abs=0.15)
    assert hips[-1, 0] > 3.5 and abs(hips[-1, 1] - 2) < 0.3


def test_only_the_heading_and_the_curve_of_a_walk_reach_a_policy(demo, tmp_path):
    walk = directing.set_gait(demo, "run")
    walk.use_speed = True
    bpy.data.objects.remove(directing.add_mark(demo, (0, -3)))
    directing.set_policy(demo, policy_file(tmp_path / "straight.npz", steers=False))
    assert saved_problems(demo) == [] and shot_of(demo).walk is None
    walk.heading_rad = 0.5
    with pytest.raises(InputError, match="without a heading goal"):
        shot_of(demo)

    policy_file(tmp_path / "straight.npz", steers=True)  # A changed file is read again.
    directing.key(demo, "heading_rad", {1: 0, 25: 1})
    steering = shot_of(demo).walk
    assert (steering.speed_m_s, steering.mark_m) == (None, None)
    assert steering.heading_rad[[0, -1]] == pytest.approx([0, 1])
    bpy.data.objects.remove(directing.add_curve(demo, [(0, 0), (0, -3)]))
    assert "was deleted; replace or remove it under Policy" in saved_problems(demo)[0]


def test_bad_policies_and_contradictions_get_one_sentence(demo, tmp_path, capsys):
    source, cut = saved(tmp_path / "demo.blend"), tmp_path / "cut.npz"
    cut.write_bytes(DEMO_POLICY.read_bytes()[:2000])
    for flags, words in (
        (("--controller", "learned"), "has no policy"),
        (("--policy", tmp_path / "gone.npz"), "There is no policy"),
        (("--policy", tmp_path), "There is no policy"),
        (("--policy", "x" * 5000), "cannot be opened"),
        (("--policy", cut), '"cut.npz" is not a policy'),
        (("--policy", "demo", "--mass", 120), "another ragdoll"),
        (("--policy", "demo", "--controller", "pd"), "leave out --policy or --controller"),
        (("--policy", "demo", "--speed", 2), "steer a policy with --heading or --curve"),
        (("--heading", 30), "a --policy that steers"),
    ):
        capsys.readouterr()
        assert bake(tmp_path / "out", source, *flags) == 2
        (sentence,) = capsys.readouterr().err.splitlines()
        assert words in sentence
    assert not (tmp_path / "out").exists()


def test_a_missing_policy_is_named_and_stops_no_other_controller(demo, tmp_path):
    demo.poise.controller, demo.poise.policy = "learned", str(tmp_path / "gone.npz")
    assert "gone.npz" in saved_problems(demo)[0]
    demo.poise.controller = "tracker"
    assert saved_problems(demo) == [] and shot_of(demo).policy is None
    bpy.ops.poise.use_demo_policy()
    assert (demo.poise.policy, shot_of(demo).controller) == ("demo", "learned")


def test_a_relative_path_follows_the_file_to_other_folders(demo, tmp_path):
    path = policy_file(tmp_path / "shot" / "policies" / "hero.npz")
    saved(tmp_path / "shot" / "demo.blend")
    directing.set_policy(demo, path)
    copy = saved(tmp_path / "takes" / "deep" / "copy.blend", copy=True)  # As a bake is saved.
    assert demo.poise.policy == "//policies/hero.npz"
    saved(tmp_path / "moved.blend")
    assert demo.poise.policy == "//shot/policies/hero.npz"
    (rig,) = load_file(copy)
    assert rig.poise.policy.startswith("//") and settings_of(rig).policy == path


def test_a_linked_character_finds_its_policy_beside_its_library(demo, tmp_path):
    path = policy_file(tmp_path / "library" / "hero.npz")
    demo.poise.policy, name = "//hero.npz", demo.name
    library = saved(tmp_path / "library" / "demo.blend")
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(library), link=True) as (_, wanted):
        wanted.objects = [name]
    bpy.context.scene.collection.objects.link(wanted.objects[0].override_create())
    saved(tmp_path / "first.blend")
    (rig,) = load_file(saved(tmp_path / "shots" / "second.blend"))
    assert settings_of(rig).policy == path


def test_a_job_files_policy_is_beside_it_and_a_changed_one_is_baked_again(tmp_path):
    path = policy_file(tmp_path / "hero.npz")
    shutil.copy(path, tmp_path / "a.bvh")
    text = '[vary]\npolicy = ["hero.npz", "demo"]'
    batch = load_batch(job_file(tmp_path, text, clips='["a.bvh"]'))
    assert [job.name for job in batch.jobs] == ["a__hero", "a__demo"]
    with (ledger := Ledger(batch.out)).writing():
        for job in batch.jobs:
            ledger.end(job, Outcome(0, ""))
    policy_file(path, samples=1)
    assert [Ledger(batch.out).status(job) for job in batch.jobs] == [None, 0]


def test_a_batch_notices_a_change_to_the_policy_that_a_blend_names(demo, tmp_path):
    demo.poise.controller, demo.poise.policy, demo.poise.frame_end = "learned", "//hero.npz", 4
    path = policy_file(tmp_path / "clips" / "hero.npz")
    saved(tmp_path / "clips" / "demo.blend")
    assert main(["batch", str(job_file(tmp_path))]) == 0
    (job,) = (batch := load_batch(tmp_path / "job.toml")).jobs
    assert Ledger(batch.out).outcome(job).linked.keys() == {"hero.npz"}
    policy_file(path, samples=1)
    assert Ledger(batch.out).status(job) is None

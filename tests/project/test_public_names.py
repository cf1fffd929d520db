"""The names that a released manual has shown stay where it showed them."""

from importlib import import_module

import pytest

PUBLIC = {
    "blender_addon.settings": "Settings ContactSpan WalkSettings",
    "blender_addon.job": "prepare finish show",
    "blender_addon.preparing": "prepare_saved",
    "blender_addon.properties": "saved_problems",
    "blender_addon.directing": "save_gait",
    "blender_addon.ragdoll_editing": "save_preset",
    "blender_addon.exporting": "export export_take export_library",
    "blender_addon.retargeting": "retarget",
    "blender_addon.preview": "write_strip",
    "blender_addon.report_loading": "load_report",
    "physics_core.errors": "InputError",
    "physics_core.roles": "find_roles",
    "physics_core.creatures": "find_any_roles",
    "physics_core.fitting": "fit_ragdoll",
    "physics_core.ragdoll_edits": "load_edits edited",
    "physics_core.simulation": "simulate Simulator",
    "physics_core.storage": "save load",
    "physics_core.gait_files": "preset_gait load_gait save_gait",
    "physics_core.policy_files": "load_policy save_policy",
    "physics_core.skeleton": "Skeleton Clip Skin",
    "physics_core.ragdoll": "RagdollSpec Body Capsule",
    "physics_core.bone_map": "BoneMap",
    "physics_core.shot": "Shot Take Push MuscleStyle ContactOverride",
    "physics_core.scenery": "Scenery Collider Prop Field Motion",
    "physics_core.directing": "Keys Pin Span",
    "physics_core.walk": "Walk GaitStyle GaitState",
    "physics_core.policy": "Policy Layer",
    "physics_core.training.environment": "ClipEnv",
    "physics_core.training.episodes": "Conditions",
    "physics_core.training.trainer": "train",
    "physics_core.training.plan": "Plan Status",
}


@pytest.mark.parametrize("module", PUBLIC)
def test_a_public_name_keeps_its_path(module):
    if ".training." in module:
        pytest.importorskip("stable_baselines3")
    imported = import_module(f"poise.{module}")
    assert [name for name in PUBLIC[module].split() if not hasattr(imported, name)] == []

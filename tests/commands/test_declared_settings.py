"""Whatever is declared as a setting has its property, its flag, its job key and its check."""

import math
from pathlib import Path

import pytest

from poise.blender_addon.batching.variations import variations
from poise.blender_addon.commands.arguments import parse_bake
from poise.blender_addon.preparing import prepare
from poise.blender_addon.properties.to_settings import settings_of
from poise.blender_addon.settings import Settings
from poise.physics_core.declaring import declared
from poise.physics_core.directing import Hit
from poise.physics_core.errors import InputError
from poise.physics_core.shot import ShotSettings

SETTINGS = declared(Settings)


def other_value(name):
    """One that is allowed, and is not the default."""
    setting = SETTINGS[name]
    if setting.options:
        return list(setting.options)[1]
    return not setting.default if setting.kind is bool else setting.kind(min(2, setting.most))


@pytest.mark.parametrize("name", [name for name, each in SETTINGS.items() if each.flag])
def test_a_job_key_becomes_a_flag_that_sets_the_field(name):
    (job,) = variations({"bake": {SETTINGS[name].flag: other_value(name)}}, Path())
    request = parse_bake(["--out=.", *job.arguments])
    assert getattr(request.applied_to(Settings()), name) == other_value(name)
    joiner = getattr(request.applied_to(Settings(), chosen=False), name)
    assert joiner == (other_value(name) if SETTINGS[name].shared else SETTINGS[name].default)


def test_each_property_starts_at_its_default_and_sets_its_field(walker):
    for name, setting in SETTINGS.items():
        assert getattr(settings_of(walker), name) == pytest.approx(setting.default), name
        if setting.saved:
            if setting.tick:
                setattr(walker.poise, setting.tick.name, True)
            setattr(walker.poise, name, other_value(name))
            assert getattr(settings_of(walker), name) == other_value(name), name


def test_a_shot_gets_its_settings_with_times_in_physical_seconds(walker):
    values = {name: other_value(name) for name in declared(ShotSettings)}
    jab = Hit(0, "jab", (0, 1, 0))  # Or there is nothing to trim to.
    shot = prepare(walker, Settings(**values, time_scale=0.5, hits=(jab,))).shot
    for name, value in values.items():
        assert getattr(shot, name) == (value / 2 if SETTINGS[name].unit == "s" else value), name


@pytest.mark.parametrize(
    ("given", "sentence"),
    [
        ({"resume": "there"}, 'There is no way to resume "there"; use one of here, path.'),
        ({"seed": -1}, "The seed is -1; use a whole number from 0 up."),
        ({"assist": math.inf}, "Assist is inf; use a number from 0 up."),
        ({"mass_kg": 2001}, "The mass is 2001 kg; use 1 to 2000 kg."),
        ({"time_scale": math.nan}, "The time scale is nan; use 0.01 to 10."),
    ],
)
def test_a_refusal_names_the_setting_and_its_range(given, sentence):
    with pytest.raises(InputError) as refusal:
        Settings(**given)
    assert str(refusal.value) == sentence


def test_the_least_that_a_property_can_hold_is_allowed(walker):
    walker.poise.use_reduce, walker.poise.reduce_mm = True, 0
    assert 0.0099 < settings_of(walker).reduce_mm < 0.01


def test_the_numbers_that_files_hold_for_choices_stay_as_they_are(walker):
    def numbers(group, name):
        return [item.value for item in group.bl_rna.properties[name].enum_items]

    assert numbers(walker.poise_controls, "limbs") == [0, 1]
    assert numbers(walker.poise, "resume") == [29616, 9556]

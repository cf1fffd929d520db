"""Report files: a released one, and seeded changes to it."""

import json
import random
from dataclasses import replace

import pytest

from places import DATA
from poise.blender_addon.report import Aid, BakedProp, KeyReduction, report_file
from poise.blender_addon.report_loading import load_report
from poise.physics_core.errors import InputError

RELEASED = DATA / "format1.report.json"


def random_report(rng):
    def one():
        keys = rng.choice(
            [None, KeyReduction(rng.randrange(9999), 9, 1 + rng.random(), rng.random())]
        )
        return replace(
            released,
            armature="".join(rng.choices('Rig "é\\骨', k=5)),
            bones=released.bones | {f"+Tail{n}": f"Tail{n}" for n in range(rng.randrange(3))},
            mass_kg=rng.uniform(1, 2000),
            fell_at=rng.choice([None, rng.randrange(-99, 99)]),
            hits=tuple(rng.sample(range(99), rng.randrange(3))),
            props=(BakedProp("Ball", None, "Ball Poise", 2.5, keys),) * rng.randrange(3),
            aids=(Aid("loop", "Blended."),) * rng.randrange(2),
            output=rng.choice(["action", "layer"]),
            keys=keys,
        )

    released = load_report(RELEASED)
    return replace(one(), others=tuple(one() for _ in range(rng.randrange(3))))


def places(value, key=""):
    """Each container and index inside a JSON value, with the key that leads there."""
    if isinstance(value, dict | list):
        for index in list(value) if isinstance(value, dict) else range(len(value)):
            inner = f"{key}[{index}]" if isinstance(value, list) else f"{key}.{index}".lstrip(".")
            yield value, index, inner
            yield from places(value[index], inner)


def load(tmp_path, contents):
    (path := tmp_path / "a.report.json").write_text(json.dumps(contents))
    return load_report(path)


def test_a_released_report_opens():
    report, stored = load_report(RELEASED), json.loads(RELEASED.read_text())
    assert (report.bones, report.assist.peak) == (stored["bones"], stored["assist"]["peak"])
    assert (report.output, report.keys, report.others) == ("action", None, ())


@pytest.mark.parametrize("seed", range(5))
def test_a_report_comes_back_as_it_was_written(tmp_path, seed):
    report = random_report(random.Random(seed))
    assert load(tmp_path, report_file([report])) == report


@pytest.mark.parametrize("seed", range(5))
def test_any_wrong_value_is_named(tmp_path, seed):
    rng = random.Random(seed)
    contents = json.loads(json.dumps(report_file([random_report(rng)])))
    for holder, index, key in rng.sample(list(places(contents)), 50):
        sound = holder[index]
        holder[index] = rng.choice([float("nan"), float("inf"), [[]], {"?": []}])
        with pytest.raises(InputError) as refusal:
            load(tmp_path, contents)
        assert f'the key "{key}' in str(refusal.value)
        holder[index] = sound


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format": 99}, '"format" is 99'),
        ({"frame_end": -9}, '"frame_end" is -9'),
        ({"assist": {}}, '"assist.mean" is missing'),
        ({"mass": 3}, '"mass" is unknown'),
    ],
)
def test_a_refusal_names_the_key(tmp_path, change, words):
    with pytest.raises(InputError, match=words):
        load(tmp_path, json.loads(RELEASED.read_text()) | change)

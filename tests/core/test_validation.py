"""Seeded round trips and corruptions of presets, shots and takes."""

import copy
import dataclasses
import io
import json
import math
import random
import zipfile

import numpy as np
import pytest

from places import ROOT
from poise.physics_core import storage
from poise.physics_core.directing import Keys, Pin, Span
from poise.physics_core.errors import InputError
from poise.physics_core.fitting.body_edits import BodyEdit
from poise.physics_core.fitting.chains import Chain
from poise.physics_core.ragdoll_edits import RagdollEdits, load_edits, save_edits
from poise.physics_core.scenery import Collider, Field, Motion, Prop, Scenery
from poise.physics_core.shot import Shot, Take
from poise.physics_core.simulation import simulate
from poise.physics_core.skeleton import ROLES
from poise.physics_core.storage.presets import read_preset
from shots import shove, standing

PRESETS = ROOT / "presets"
FREE_NAMES = ("styles", "families", "chains", "bodies", "bones")
"""Objects in which any name is allowed, or none need be."""


def random_edits(seed):
    chance = random.Random(seed)

    def limits():
        ends = sorted(math.radians(chance.randint(-180, 180)) for _ in range(2))
        return chance.choice([None, tuple(ends)])

    bones = ["Tail", "尾\u3000.001", 'a "b"\\', "rig:Ear L"]
    bodies = tuple(
        BodyEdit(
            body,
            chance.uniform(0.1, 10),
            chance.choice([1.0, chance.uniform(0.1, 10)]),
            tuple(chance.uniform(-2, 2) for _ in range(3)),
            chance.uniform(0.1, 10),
            (limits(), limits(), limits()),
            chance.choice([None, 0.0, chance.uniform(0, 4)]),
        )
        for body in chance.sample([*ROLES, "spine", *(f"+{bone}" for bone in bones)], 4)
    )
    chains = tuple(Chain(bone, chance.random() < 0.5) for bone in chance.sample(bones, 2))
    roles = tuple(zip(chance.sample(ROLES, 2), bones, strict=False))
    return RagdollEdits(roles, bodies, chains, chance.choice(["", "rig:"]))


def places(holder, key=""):
    """Every value in a JSON tree, as its container, its index there and its key in a message."""
    if isinstance(holder, dict) and "fields" in holder:
        holder = holder["fields"]
    if isinstance(holder, list):
        children = [(i, f"{key}[{i}]") for i in range(len(holder))]
    elif isinstance(holder, dict) and "array" not in holder:
        children = [(name, f"{key}.{name}".lstrip(".")) for name in holder]
    else:
        children = []
    for index, inner in children:
        yield holder, index, inner
        yield from places(holder[index], inner)


def corrupt(tree, chance):
    """Breaks one value, in a way that is wrong wherever it is, and returns its key."""
    holder, index, key = chance.choice(list(places(tree)))
    value = holder[index]
    if isinstance(value, dict) and not key.endswith(FREE_NAMES) and chance.random() < 0.5:
        value.get("fields", value)["surplus"] = 1
        return f"{key}.surplus"
    wrong = [math.nan, math.inf, -math.inf, 10**400, [[[[None]]]]]
    wrong += [] if value is None else [7] if isinstance(value, str) else ["word"]
    holder[index] = chance.choice(wrong)
    return key


def assert_names(key, load, *arguments):
    with pytest.raises(InputError) as refusal:
        load(*arguments)
    assert f'the key "{key}' in str(refusal.value)


def test_a_ragdoll_preset_comes_back_the_same_and_any_corruption_is_named(tmp_path):
    path = tmp_path / "preset.json"
    for seed in range(150):
        save_edits(edits := random_edits(seed), path)
        assert load_edits(path) == edits
        tree = json.loads(path.read_text())
        key = corrupt(tree, random.Random(seed))
        path.write_text(json.dumps(tree))
        assert_names(key, load_edits, path)


@pytest.mark.parametrize("name", ["human.json", "muscles.json", "rigs.json"])
def test_any_corruption_of_a_built_in_preset_is_named(tmp_path, name):
    for seed in range(60):
        tree = json.loads((PRESETS / name).read_text())
        key = corrupt(tree, random.Random(seed))
        (tmp_path / name).write_text(json.dumps(tree))
        assert_names(key, read_preset, tmp_path / name)


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        ("{}", '"format" is missing'),
        ('{"format": 2, "wings": 1}', '"format" is 2, not 1'),
        ('{"format": 1, "format": 1}', '"format" is given twice'),
        ('{"format": 1, "bodies": {"thigh": {}}}', '"bodies.thigh" is "thigh", not a role'),
        ('{"format": 1, "bodies": {"head": {"mass": 0}}}', "not a number from 0.1 to 10"),
        ('{"format": 1, "bodies": {"head": {"twist_deg": [5, 1]}}}', "lower limit above"),
        ('{"format": 1,\n"bodies": ', "not JSON on line 2"),
        pytest.param("[" * 100_000, "too deep", id="deep"),
        pytest.param(" " * 17_000_000, "larger than 16 MB", id="large"),
    ],
)
def test_a_bad_preset_says_what_is_wrong(tmp_path, contents, words):
    (tmp_path / "preset.json").write_text(contents)
    with pytest.raises(InputError, match=words):
        load_edits(tmp_path / "preset.json")


@pytest.fixture(scope="module")
def records():
    """A shot that uses every kind of record, and a take."""
    plain, corners_m, far = standing(0.1), np.eye(3), Motion.still((9.0, 9.0, 0.0))
    scenery = Scenery(
        (Collider("wall", corners_m, np.array([[0, 1, 2]]), far),),
        (Prop("rock", corners_m, far),),
        (Field("wind", "wind", far, np.ones(1)),),
    )
    pins = (
        Pin("grip", "hand.L", np.zeros(4, bool), to_prop=0),
        Pin("hold", "hand.R", np.zeros(1, bool), to_character=(1, "head")),
    )
    shot = dataclasses.replace(
        plain,
        pushes=shove(5, 0, 0.0),
        keys=Keys(np.ones((4, 6)), np.ones(1)),
        pins=pins,
        others=(plain,),
        scenery=scenery,
        span=Span(0.0, 0.1),
    )
    return {Shot: shot, Take: simulate(plain)}


def opened(record, path):
    storage.save(record, path)
    with np.load(path) as file:
        arrays = dict(file)
    return json.loads(arrays.pop("description").tobytes()), arrays


def write(path, description, arrays):
    np.savez(path, description=np.frombuffer(json.dumps(description).encode(), np.uint8), **arrays)


@pytest.mark.parametrize("kind", [Shot, Take])
def test_a_record_comes_back_the_same_and_any_corruption_is_named(records, tmp_path, kind):
    path = tmp_path / "saved.npz"
    description, arrays = opened(records[kind], path)
    loaded = storage.load(kind, path)
    np.testing.assert_equal(dataclasses.asdict(loaded), dataclasses.asdict(records[kind]))
    for seed in range(60):
        broken = copy.deepcopy(description)
        key = corrupt(broken["record"], random.Random(seed))
        write(path, broken, arrays)
        assert_names(key, storage.load, kind, path)
    for holder, index, key in places(description["record"]):
        if isinstance(holder[index], dict) and (name := holder[index].get("array")):
            values = arrays[name]
            for wrong in (values[..., None], values * np.nan, values.astype(str)):
                write(path, description, arrays | {name: wrong})
                assert_names(key, storage.load, kind, path)


@pytest.mark.parametrize(
    ("kind", "key", "change"),
    [
        (Shot, "clip", None),
        (Shot, "ragdoll.bodies[3].mass_kg", None),
        (Shot, "ragdoll.bodies[3].mass_kg", lambda mass: -mass),
        (Shot, "ragdoll.bodies[3].parent", lambda _: 9),
        (Shot, "ragdoll.bodies[12].parent", lambda _: 3),
        (Shot, "ragdoll.bodies[2].centre_m", lambda centre: centre[:2]),
        (Shot, "ragdoll.bodies[3].strength", lambda _: 9),
        (Shot, "ragdoll.bodies[3].region", lambda _: "wing"),
        (Shot, "scenery.props[0].friction", lambda _: 2),
        (Shot, "scenery.fields[0].kind", lambda _: "magnet"),
        (Shot, "controller", lambda _: "magic"),
        (Shot, "pushes[0].body", lambda _: "wing"),
        (Shot, "pins[0].to_prop", lambda _: 1),
        (Shot, "pins[1].to_character[0]", lambda _: 2),
        (Shot, "pins[0].held", lambda held: held[:3]),
        (Shot, "keys.strength", lambda keys: 9 * keys),
        (Shot, "clip.positions_m", lambda places_m: places_m[1:]),
        (Shot, "scenery.colliders[0].triangles", lambda corners: corners + 1),
        (Take, "planted", lambda planted: planted[1:]),
        (Take, "trace.contact_samples", lambda samples: samples + 4),
    ],
)
def test_a_missing_or_impossible_value_is_named(records, tmp_path, kind, key, change):
    description, arrays = opened(records[kind], path := tmp_path / "saved.npz")
    holder, index, _ = next(place for place in places(description["record"]) if place[2] == key)
    if change is None:
        del holder[index]
    elif isinstance(holder[index], dict):
        arrays[holder[index]["array"]] = change(arrays[holder[index]["array"]])
    else:
        holder[index] = change(holder[index])
    write(path, description, arrays)
    assert_names(key, storage.load, kind, path)


def test_endless_nesting_and_an_array_that_claims_terabytes_are_refused(records, tmp_path):
    description, arrays = opened(records[Take], path := tmp_path / "take.npz")
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    )
    write(path, description, {name: arrays[name] for name in list(arrays)[1:]})
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("array_0.npy", header.getvalue())
    with pytest.raises(InputError, match=r'"clip\.rotations" takes the file over 8 GB'):
        storage.load(Take, path)

    nested = records[Take]
    for _ in range(30):
        nested = dataclasses.replace(records[Take], others=(nested,))
    storage.save(nested, path)
    with pytest.raises(InputError, match=r"others\[0\].* too deep"):
        storage.load(Take, path)


def test_damaged_bytes_are_refused_or_harmless(records, tmp_path):
    storage.save(records[Take], path := tmp_path / "take.npz")
    whole, refused = path.read_bytes(), 0
    for seed in range(100):
        chance, damaged = random.Random(seed), bytearray(whole)
        damaged[chance.randrange(len(whole))] ^= chance.randint(1, 255)
        path.write_bytes(damaged)
        try:
            loaded = storage.load(Take, path)
        except InputError:
            refused += 1
        else:
            np.testing.assert_equal(dataclasses.asdict(loaded), dataclasses.asdict(records[Take]))
    assert refused > 50

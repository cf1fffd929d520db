import dataclasses

import numpy as np
import pytest

from places import DATA
from poise.physics_core import storage
from poise.physics_core.errors import InputError
from poise.physics_core.files.atomic import replacing
from poise.physics_core.shot import ContactOverride, Push, Shot, Take
from poise.physics_core.simulation import simulate
from poise.physics_core.storage import archive
from shots import captured


@pytest.fixture
def shot():
    return captured(
        "run",
        1,
        assist=1.0,
        floor_m=0.0,
        contacts=(ContactOverride("foot.L", 1 / 30, 0.1, planted=True),),
        pushes=(Push(0.1, "chest", (1 / 3, 0.0, 0.0), 0.1),),
    )


def test_a_saved_shot_gives_the_same_take_and_a_saved_take_is_unchanged(shot, tmp_path):
    storage.save(shot, tmp_path / "shot.npz")
    loaded = storage.load(Shot, tmp_path / "shot.npz")
    np.testing.assert_equal(dataclasses.asdict(loaded), dataclasses.asdict(shot))
    assert loaded.ragdoll == shot.ragdoll

    take = simulate(shot)
    np.testing.assert_array_equal(simulate(loaded).clip.positions_m, take.clip.positions_m)
    storage.save(take, tmp_path / "take.npz")
    loaded_take = storage.load(Take, tmp_path / "take.npz")
    np.testing.assert_equal(dataclasses.asdict(loaded_take), dataclasses.asdict(take))
    assert loaded_take.planted.dtype == take.planted.dtype


def test_a_whole_number_stays_whole(shot, tmp_path):
    pushes = (Push(0, "chest", (1, 0.0, 0), 1),)
    storage.save(dataclasses.replace(shot, pushes=pushes), tmp_path / "shot.npz")
    assert repr(storage.load(Shot, tmp_path / "shot.npz").pushes) == repr(pushes)


@pytest.mark.parametrize("fault", ["missing", "empty", "truncated", "newer", "pickled", "no take"])
def test_an_unreadable_file_is_bad_input(shot, tmp_path, monkeypatch, fault):
    path = tmp_path / "shot.npz"
    with monkeypatch.context() as patch:
        if fault == "newer":
            patch.setattr(archive, "STORAGE_FORMAT", archive.STORAGE_FORMAT + 1)
        storage.save(shot, path)
    if fault == "missing":
        path.unlink()
    elif fault in ("empty", "truncated"):
        path.write_bytes(path.read_bytes()[: 1000 if fault == "truncated" else 0])
    elif fault == "pickled":
        with np.load(path) as arrays:
            contents = dict(arrays)
        np.savez(path, **contents | {"array_0": contents["array_0"].astype(object)})
    with pytest.raises(InputError, match="save it again"):
        storage.load(Take if fault == "no take" else Shot, path)


def test_a_shot_and_a_take_of_format_1_open_whole():
    """Both files were written by the release that had that format."""
    shot = storage.load(Shot, DATA / "shot-format-1.npz")
    take = storage.load(Take, DATA / "take-format-1.npz")
    assert (shot.assist, shot.seed, shot.muscles.stiffness) == (0.5, 3, 300)
    assert shot.pushes == (Push(0.02, "chest", (30.0, 0.0, 0.0), 0.05),)
    plain = simulate(dataclasses.replace(shot, seed=0))  # A draft made no use of its seed then.
    assert plain.clip.positions_m == pytest.approx(take.clip.positions_m, abs=0.002)


def test_a_failed_write_keeps_the_old_file_and_leaves_no_other(tmp_path):
    path = tmp_path / "shot.npz"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), replacing(path) as partial:
        partial.write_text("half")
        raise OSError("The disk is full.")
    assert [(found.name, found.read_text()) for found in tmp_path.iterdir()] == [(path.name, "old")]

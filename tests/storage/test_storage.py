import tempfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import workbench
from helpers import SMALL, here_json, refusal
from workbench import UserError, read_state, write_state
from workbench.core.checksum import sha256

KEYS = st.text(st.characters(codec="utf-8"), min_size=1, max_size=5) | st.sampled_from(
    [".", "@json"]
)
LEAVES = st.one_of(
    st.none(),
    st.integers(),
    st.floats(allow_nan=False),
    st.text(),
    st.lists(st.booleans()),
    arrays.arrays(
        st.sampled_from(["f4", "f8", "u1", "i8", "?"]), arrays.array_shapes(min_dims=0, min_side=0)
    ),
)


@pytest.mark.slow
@given(
    st.dictionaries(KEYS, st.recursive(LEAVES, lambda s: st.dictionaries(KEYS, s), max_leaves=5))
)
def test_any_state_comes_back_as_it_was(state):
    with tempfile.TemporaryDirectory() as folder:
        write_state(f"{folder}/state.h5", "thing", state)
        back = read_state(f"{folder}/state.h5", "thing")
    np.testing.assert_equal(back, state)
    assert sha256(back) == sha256(state)


def test_a_failed_write_keeps_the_old_file():
    write_state("state.h5", "thing", {"a": 1})
    with pytest.raises(TypeError):
        write_state("state.h5", "thing", {"a": object()})
    assert read_state("state.h5", "thing") == {"a": 1}
    assert [path.name for path in Path().iterdir()] == ["state.h5"]


def external_link(file):
    file["a"] = h5py.ExternalLink("other.h5", "/a")


def external_storage(file):
    file.create_dataset("a", (4,), "u1", external=[("other.h5", 0, 4)])


def virtual(file):
    layout = h5py.VirtualLayout((4,), "f8")
    layout[:] = h5py.VirtualSource("other.h5", "a", (4,))
    file.create_virtual_dataset("a", layout)


def terabytes(file):
    file.create_dataset("a", (10**6, 10**6), "f4", chunks=(1, 1000))


def loop(file):
    group = file.create_group("a")
    group["b"] = group


def newer(file):
    file.attrs["format_version"] = 99


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (external_link, "link to another"),
        (external_storage, "in another file"),
        (virtual, "in another file"),
        (terabytes, "declares more data"),
        (loop, "form a loop"),
        (newer, "Upgrade"),
    ],
)
def test_files_that_reach_beyond_themselves_are_refused(spoil, message):
    write_state("other.h5", "thing", {"a": np.ones(4)})
    write_state("state.h5", "thing", {})
    with h5py.File("state.h5", "a") as file:
        spoil(file)
    with pytest.raises(UserError, match=message):
        read_state("state.h5", "thing")


@pytest.mark.parametrize("damage", ["cut", "flipped"])
def test_a_damaged_checkpoint_is_named_and_the_others_still_load(train, damage):
    summary = train("Pendulum-v1", "sac", 200, checkpoint__every=100, **SMALL)
    last = Path(summary.path, "checkpoints/last.h5")
    data = bytearray(last.read_bytes())
    with h5py.File(last) as file:
        place = file["training/loop/replay/observations"].id.get_chunk_info(0).byte_offset
    data[place + 9] ^= 1
    last.write_bytes(data[: len(data) // 2] if damage == "cut" else data)
    assert f"{last} is damaged" in refusal(f"resume {summary.path} --budget 300")
    assert here_json(f"inspect {summary.path}/checkpoints/step-000000100.h5")["steps"] == 100


def test_a_module_in_a_checkpoint_is_imported_only_on_the_users_word():
    here_json("run --env toys:Counter-v0 --agent random --budget 5 --out run")
    assert "--trust" in refusal("eval run")
    assert "--trust" in refusal("resume run --budget 9")
    assert here_json("inspect run")["env"] == "toys:Counter-v0"
    assert here_json("eval run --trust")["mean_return"] == 3
    assert here_json("eval run --env toys:Counter-v0")["mean_return"] == 3
    assert here_json("resume run --budget 9 --trust")["steps"] == 9


def test_a_stored_wrapper_needs_trust_and_load_policy_does_not(train):
    summary = train("CartPole-v1", "random", 5, wrappers=["toys:Doubled"])
    with pytest.raises(UserError, match="toys:Doubled"):
        workbench.evaluate(summary.path)
    with pytest.raises(UserError, match="toys:Doubled"):
        workbench.evaluate(summary.path, settings={"env.name": "CartPole-v1"})
    assert workbench.evaluate(summary.path, settings={"wrappers": ["toys:Doubled"]}).mean_return > 0
    assert workbench.load_policy(summary.path).act(np.zeros(4)) in (0, 1)

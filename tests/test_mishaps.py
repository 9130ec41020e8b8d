"""Full disks, read-only folders, kills and damaged files: a clear error or a recovery, and nothing lost."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import neurodyn as nd
from neurodyn.storage import atomic_write
from tests.helpers import largest_error

ROOT = Path(__file__).parents[1]
STORED = ROOT / "tests/fixtures/run-1.nc"
MODEL = str(ROOT / "tests/fixtures/model.yaml")
RATES = np.arange(1.0, 7)
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


def in_child(code, folder):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "JAX_COMPILATION_CACHE_DIR": str(folder / "cache")}
    return subprocess.run([sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True, text=True)


def failing(number):
    def fail(*args, **options):
        raise OSError(number, os.strerror(number))

    return fail


def swept(folder, **options):
    runs = nd.sweep(MODEL, {"k": RATES}, out=folder, chunk_size=2, workers=1, **options)
    return runs.final["F.x"].values[:, 0]


@posix
def test_a_full_disk_and_then_a_kill_while_saving_leave_the_earlier_file(tmp_path, cli):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/run.nc").write_text("earlier")
    code = f"""
import os, resource, signal, neurodyn as nd
run = nd.open_run({str(STORED)!r})
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
try:
    run.save("out/run.nc", overwrite=True)
except nd.InputError as error:
    print(error, os.listdir("out"), flush=True)
signal.signal(signal.SIGXFSZ, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
run.save("out/run.nc", overwrite=True)
"""
    child = in_child(code, tmp_path)
    assert child.stdout == "cannot write out/run.nc: File too large ['run.nc']\n"
    assert child.returncode == -signal.SIGKILL
    assert (tmp_path / "out/run.nc").read_text() == "earlier"
    assert [path.stat().st_size for path in tmp_path.glob("out/.*partial*")] == [4096]

    (tmp_path / "out/run.nc").unlink()
    assert cli("run --no-figures --out out", MODEL).status == 0  # What the kill left is no obstacle.


def test_a_full_disk_stops_a_command_with_its_cause(cli, monkeypatch):
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    status, out, err = cli("run", MODEL)
    assert (status, out) == (2, "")
    assert err.endswith(f"cannot write {Path('results/model/run.nc')}: No space left on device\n")
    assert not list(Path("results").iterdir())


def test_a_sweep_keeps_what_it_stored_before_the_disk_filled(tmp_path, monkeypatch):
    room = iter([os.fsync] * 3)  # for the manifest and two chunks
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", lambda file: next(room, failing(errno.ENOSPC))(file))
        with pytest.raises(nd.InputError, match="No space left"):
            swept(tmp_path)
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("chunks/*")}
    assert len(kept) == 2
    assert largest_error(swept(tmp_path), np.exp(-2 * RATES)) < 1e-8
    assert kept == {path: path.stat().st_mtime_ns for path in kept}


@pytest.mark.parametrize("out", ["", "--out results", "--out results/new"])
@pytest.mark.parametrize("command", ["run", "sweep --over k=1,2"])
def test_a_read_only_folder_is_refused_before_any_work(cli, monkeypatch, command, out):
    Path("results").mkdir()
    # Mocked, because file modes do not bind a superuser.
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    monkeypatch.setattr(os, "mkdir", failing(errno.EROFS))
    monkeypatch.setattr(Path, "touch", failing(errno.EROFS))
    for work in ("run_job", "run_locally"):
        monkeypatch.setattr(f"neurodyn.api.{work}", lambda *args, **options: pytest.fail("work began"))
    status, _, err = cli(f"{command} {out}", MODEL)
    assert (status, "cannot write" in err, "read-only" in err.lower()) == (2, True, True)


@pytest.mark.parametrize("links", [True, False], ids=["with hard links", "without"])
def test_a_file_that_appears_during_a_save_is_kept(tmp_path, monkeypatch, links):
    if not links:
        monkeypatch.setattr(Path, "hardlink_to", failing(errno.EPERM))
    with atomic_write(tmp_path / "first") as partial:
        partial.write_text("ours")
    with pytest.raises(nd.InputError, match="already exists"), atomic_write(tmp_path / "second"):
        (tmp_path / "second").write_text("theirs")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"first": "ours", "second": "theirs"}


def test_a_run_file_that_is_cut_short_or_damaged_anywhere_is_refused(tmp_path):
    whole, path = STORED.read_bytes(), tmp_path / "run.nc"
    for place in [*range(0, len(whole), 397), len(whole) - 30, len(whole) - 12, len(whole) - 1]:
        flipped = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        for content in (whole[:place], flipped):
            path.write_bytes(content)
            with pytest.raises(nd.InputError, match=r"run\.nc: the file is damaged, cut short"):
                nd.open_run(path)


@pytest.mark.parametrize(
    ("attributes", "message"), [({}, "not written by neurodyn"), ({"neurodyn_format": 2}, "upgrade neurodyn")]
)
def test_another_program_s_file_or_a_later_format_is_named_as_such(tmp_path, attributes, message):
    xr.Dataset({"x": ("n", [1.0])}, attrs=attributes).to_netcdf(tmp_path / "run.nc", engine="h5netcdf")
    with pytest.raises(nd.InputError, match=message):
        nd.open_run(tmp_path / "run.nc")


def test_chunks_that_are_damaged_misplaced_or_another_sweep_s_are_run_again(tmp_path):
    expected = swept(tmp_path / "ours")
    swept(tmp_path / "theirs", parameters={"level": [5, 5]})
    first, second, third = sorted(tmp_path.glob("ours/chunks/*"))
    shutil.copy(first, second)
    shutil.copy(tmp_path / "theirs/chunks" / first.name, first)
    assert expected[-1].tobytes() in third.read_bytes()
    third.write_bytes(third.read_bytes().replace(expected[-1].tobytes(), bytes(8)))
    assert np.array_equal(swept(tmp_path / "ours"), expected)


@pytest.mark.parametrize(
    ("manifest", "message"),
    [("", "is damaged"), ("[1]", "is damaged"), (json.dumps({"format": 2}), "upgrade neurodyn")],
)
def test_a_sweep_folder_with_an_unreadable_manifest_is_left_alone(tmp_path, manifest, message):
    (tmp_path / "sweep.json").write_text(manifest)
    with pytest.raises(nd.InputError, match=message):
        swept(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == [manifest]


def test_a_damaged_or_unusable_compilation_cache_changes_no_result(tmp_path):
    code = f"""
import contextlib, pathlib, shutil, jax
from jax.experimental.compilation_cache.compilation_cache import reset_cache
from neurodyn.cli import main

def run():
    jax.clear_caches()
    reset_cache()
    with contextlib.suppress(SystemExit):
        main(["run", {MODEL!r}, "--no-figures"])

run()
entries = {{path: path.read_bytes() for path in pathlib.Path("cache").iterdir()}}
assert entries
for damage in (lambda data: data[: len(data) // 2], lambda data: data[:500] + bytes(100) + data[600:]):
    for path, data in entries.items():
        path.write_bytes(damage(data))
    run()
shutil.rmtree("cache")
pathlib.Path("cache").touch()
run()
"""
    child = in_child(code, tmp_path)
    assert (child.returncode, "Traceback" in child.stderr, "Warning" in child.stderr) == (0, False, False)
    finals = [nd.open_run(folder).final for folder in tmp_path.glob("results/*")]
    assert [final.identical(finals[0]) for final in finals] == [True] * 4

import os
import stat
import subprocess
import sys

import pytest

from fasttree.data import threads
from fasttree.data.output import atomic_output
from fasttree.data.threads import count_threads


def test_an_interruption_leaves_the_earlier_file_whole(tmp_path):
    path = tmp_path / "model.json"
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt), atomic_output(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [(item, item.read_text()) for item in tmp_path.iterdir()] == [(path, "earlier")]


def test_a_link_and_the_permissions_are_kept(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o640)
    link.symlink_to(real)
    with atomic_output(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), real.read_text(), stat.S_IMODE(real.stat().st_mode)) == (True, "new", 0o640)


def test_a_missing_folder_is_named(tmp_path):
    with (
        pytest.raises(FileNotFoundError, match=r"absent/out\.csv"),
        atomic_output(tmp_path / "absent/out.csv"),
    ):
        pass


def test_standard_output_is_written_in_place(tmp_path):
    log = tmp_path / "log"
    log.write_text("earlier ")
    program = "from fasttree.data.output import *\nwith atomic_output('/dev/stdout') as f: f.write(b'new')"
    with log.open("a") as appended:
        subprocess.run([sys.executable, "-c", program], stdout=appended, check=True)
    assert log.read_text() == "earlier new"


def test_n_jobs_follows_the_cores_and_the_environment(monkeypatch, tmp_path):
    monkeypatch.setattr(threads, "_CGROUP", str(tmp_path))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert [count_threads(n_jobs) for n_jobs in (None, 5, -1, -2, -99)] == [3, 5, 8, 7, 1]
    monkeypatch.delenv("OMP_NUM_THREADS")
    assert count_threads(None) == 8


@pytest.mark.parametrize(
    ("files", "n_threads"),
    [
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu.max": "1600000 100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
    ],
)
def test_a_containers_quota_limits_the_threads(files, n_threads, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(threads, "_CGROUP", str(tmp_path))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert [count_threads(n_jobs) for n_jobs in (None, -1, 5)] == [n_threads, n_threads, 5]


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can give a file away")
def test_root_keeps_another_users_ownership(tmp_path):
    path = tmp_path / "model.json"
    path.touch(0o640)
    os.chown(path, 1234, 5678)
    with atomic_output(path) as file:
        file.write(b"new")
    saved = path.stat()
    assert (saved.st_uid, saved.st_gid, stat.S_IMODE(saved.st_mode), saved.st_size) == (1234, 5678, 0o640, 3)

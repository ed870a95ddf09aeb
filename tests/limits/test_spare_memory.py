"""A container's limit, read from made-up files in the kernel's formats."""

import sys

import pytest

from irviz.runtime import limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="cgroups are Linux's")
MIB = 2**20
VERSION_1 = {
    "own": "5:cpu,cpuacct:/pod/box\n4:memory:/pod/box\n",
    "memory/pod/box/memory.limit_in_bytes": "9223372036854771712\n",
    "memory/pod/memory.limit_in_bytes": f"{600 * MIB}\n",
    "memory/pod/memory.stat": f"total_cache {400 * MIB}\ntotal_rss {200 * MIB}\n",
}
VERSION_2 = {
    "own": "0::/pod/box\n",
    "pod/box/memory.max": "max\n",
    "pod/memory.max": f"{600 * MIB}\n",
    "pod/memory.stat": f"anon {150 * MIB}\nfile {400 * MIB}\nshmem {50 * MIB}\n",
}


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2], ids=["version 1", "version 2"])
def test_the_tightest_cgroup_decides_and_cached_files_count_as_free(files, tmp_path, monkeypatch):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    monkeypatch.setattr(limits, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(limits, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(limits, "_look", limits._Look())
    limits.claim_memory((600 - 200 - 256) * MIB)
    with pytest.raises(limits.OutOfMemoryError, match="needs 145 MiB more, and 144 MiB can be"):
        limits.claim_memory(145 * MIB)

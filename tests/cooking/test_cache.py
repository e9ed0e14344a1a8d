import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from simwright.cooking.cache import CookingCache, compute_cache_key

ENTRY = {"a": np.arange(50.0), "b": "two\nlines"}


def is_expected_entry(entry):
    return entry.keys() == ENTRY.keys() and all(np.array_equal(entry[key], ENTRY[key]) for key in ENTRY)


def test_key_depends_on_values_shapes_and_parameters():
    zeros = np.zeros(6)
    keys = [
        compute_cache_key(zeros, 1),
        compute_cache_key(zeros, 2),
        compute_cache_key(zeros + 1, 1),
        compute_cache_key(zeros.reshape(2, 3), 1),
    ]
    assert len(set(keys)) == 4
    assert compute_cache_key(np.zeros(12)[::2], 1) == keys[0]


def test_corrupt_entry_is_miss_or_intact(tmp_path):
    cache, key = CookingCache(tmp_path), compute_cache_key(1)
    cache.put(key, ENTRY)
    assert is_expected_entry(cache.get(key))
    [path] = tmp_path.iterdir()
    data = path.read_bytes()
    for offset in range(0, len(data), 3):
        for corrupt_data in (
            data[:offset],
            data[:offset] + bytes([data[offset] ^ 0x55]) + data[offset + 1 :],
        ):
            path.write_bytes(corrupt_data)
            assert (entry := cache.get(key)) is None or is_expected_entry(entry)


def test_unusable_directory_is_cache_miss(tmp_path):
    (tmp_path / "file").touch()
    cache = CookingCache(tmp_path / "file" / "cache", capacity_bytes=10_000)
    cache.put(compute_cache_key(1), ENTRY)
    assert cache.get(compute_cache_key(1)) is None


def test_eviction_keeps_recently_used_entries(tmp_path):
    cache = CookingCache(tmp_path, capacity_bytes=200_000)
    cache.put(compute_cache_key("recently used"), ENTRY)
    for index in range(60):
        cache.put(compute_cache_key(index), {"a": np.zeros(1000)})
        assert cache.get(compute_cache_key("recently used"))
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 200_000
    assert cache.get(compute_cache_key(0)) is None
    assert cache.get(compute_cache_key(59))


def test_concurrent_writes_are_atomic(tmp_path):
    def write_and_read(_):
        cache = CookingCache(tmp_path)
        cache.put(compute_cache_key(1), ENTRY)
        return is_expected_entry(cache.get(compute_cache_key(1)))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(write_and_read, range(100)))
    assert len(list(tmp_path.iterdir())) == 1


def test_killed_writer_leaves_complete_entry(tmp_path):
    script = (
        "import sys, pathlib, numpy; from simwright.cooking.cache import CookingCache\n"
        "cache = CookingCache(pathlib.Path(sys.argv[1]))\n"
        "while True: cache.put('ffffffff', numpy.arange(500_000)); print(flush=True)"
    )
    writers = [
        subprocess.Popen([sys.executable, "-c", script, tmp_path], stdout=subprocess.PIPE) for _ in "ab"
    ]
    for writer in writers:
        with writer:
            for _ in range(5):
                writer.stdout.readline()
            writer.kill()
        assert np.array_equal(CookingCache(tmp_path).get("ffffffff"), np.arange(500_000))

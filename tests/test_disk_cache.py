"""The disk cache: round trips, corruption and eviction."""

import os

import numpy as np

from simwright.disk_cache import DiskCache


def test_entry_is_a_hit_only_for_its_key_and_latest_fingerprint(tmp_path):
    cache, rng, expected_entries = DiskCache(tmp_path, ".entry"), np.random.default_rng(0), {}
    for _ in range(200):
        key, fingerprint = str(rng.integers(5)), bytes(int(rng.integers(3)))
        stored_fingerprint, data = expected_entries.get(key, (None, None))
        assert cache.read_entry(key, fingerprint) == (data if fingerprint == stored_fingerprint else None)
        data = rng.bytes(rng.integers(50))
        cache.write_entry(key, data, fingerprint)
        expected_entries[key] = fingerprint, data
    assert len(list(tmp_path.iterdir())) == 5


def test_truncated_corrupt_or_renamed_entry_is_a_miss(tmp_path):
    cache, path = DiskCache(tmp_path, ".entry"), tmp_path / "a.entry"
    cache.write_entry("a", b"some data")
    assert cache.read_entry(path.copy(tmp_path / "b.entry").stem) is None
    content = path.read_bytes()
    for index, byte in enumerate(content):
        for corrupt_content in (content[:index], content[:index] + bytes([byte ^ 1]) + content[index + 1 :]):
            path.write_bytes(corrupt_content)
            assert cache.read_entry("a") is None


def test_unusable_directory_is_a_miss(tmp_path):
    (tmp_path / "file").touch()
    cache = DiskCache(tmp_path / "file" / "cache", ".entry")
    cache.write_entry("a", b"data")
    assert cache.read_entry("a") is None


def test_size_stays_within_capacity(tmp_path):
    cache, rng = DiskCache(tmp_path, ".entry", capacity_bytes=1_000_000), np.random.default_rng(0)
    for index in range(150):
        cache.write_entry(str(index), rng.bytes(rng.integers(40_000)))
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= cache.capacity_bytes
    cache.write_entry("oversized", bytes(cache.capacity_bytes))
    assert cache.read_entry("oversized") is None


def test_eviction_deletes_least_recently_used_entries_and_no_other_file(tmp_path):
    cache = DiskCache(tmp_path, ".entry")
    (tmp_path / "notes.txt").touch()
    for key in "abcd":
        cache.write_entry(key, bytes(10_000))
    for age_seconds, path in enumerate(sorted(tmp_path.iterdir(), reverse=True)):
        os.utime(path, (1000 - age_seconds,) * 2)
    cache.read_entry("a")
    DiskCache(tmp_path, ".entry", capacity_bytes=30_000).evict_entries()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.entry", "d.entry", "notes.txt"]

from simwright.cooking.kernels.jit import kernel
from simwright.progress import use_status_callback


def test_status_is_reported_only_while_a_kernel_compiles(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))

    def double_value(value):
        return 2 * value

    statuses = []
    with use_status_callback(statuses.append):
        results = [kernel(double_value)(21) for _ in range(2)]  # the second loads from the cache
    assert results == [42, 42]
    assert statuses == ["compiling double_value, once per installation", ""]

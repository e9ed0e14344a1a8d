import subprocess
import sys

from simulation_prims import make_belt, make_box_body
from stage_helpers import make_usda


def test_retained_thread_states_leak_no_thread_and_let_the_interpreter_exit(tmp_path):
    """Each world calls `PyGILState_Ensure` once on Rapier's worker thread, and never releases it."""
    path = tmp_path / "belts.usda"
    boxes = [make_box_body(f"B{i}", (0.25 * i - 10, 0, 0.1)) for i in range(70)]
    path.write_text(make_usda(make_belt("Belt", (1, 0, 0)), *boxes))
    script = f"""
import ctypes, psutil, simwright, threading, time
from concurrent.futures import ThreadPoolExecutor

ensure, ensure_thread_ids, python_thread_ids = ctypes.pythonapi.PyGILState_Ensure, [], set()
ctypes.pythonapi.PyGILState_Ensure = lambda: (ensure_thread_ids.append(threading.get_native_id()), ensure())
asset = simwright.load({str(path)!r})

def simulate(_):
    python_thread_ids.add(threading.get_native_id())
    return asset.simulate(0.3, engine="rapier").velocity["/B0"][-1, 0]  # 71 × 18 pass the threshold

speeds = {{simulate(0), *ThreadPoolExecutor(2).map(simulate, range(40))}}
time.sleep(0.2)
print(len(ensure_thread_ids), python_thread_ids.isdisjoint(ensure_thread_ids))
print(len(speeds), psutil.Process().num_threads() < 20 + psutil.cpu_count())
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stdout, result.stderr) == (0, "41 True\n1 True\n", "")

import os
import stat
import subprocess
import sys

PROGRAM = """
from mmpops.scratch import scratch_folder
folder = scratch_folder()
(folder / 'frame.jpg').touch()
print(folder.name, flush=True)
input()
"""


def test_frames_outlive_neither_their_process_nor_the_run_after_a_kill(tmp_path):
    def start():
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        process = subprocess.Popen([sys.executable, '-c', PROGRAM], env=env, **pipes)
        return process, tmp_path / process.stdout.readline().strip()

    env = dict(os.environ, TMPDIR=str(tmp_path))
    (mine := tmp_path / 'mmpops-scratch-mine').mkdir()
    (killed, left), (living, in_use) = start(), start()
    assert stat.S_IMODE(left.stat().st_mode) == 0o700
    killed.kill()
    killed.communicate()
    assert (left / 'frame.jpg').exists()
    subprocess.run([sys.executable, '-m', 'mmpops', 'info', mine], env=env, capture_output=True)
    assert set(tmp_path.iterdir()) == {mine, in_use} and (in_use / 'frame.jpg').exists()
    living.communicate('\n')
    assert list(tmp_path.iterdir()) == [mine]

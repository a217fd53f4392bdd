import importlib.util
import shutil
import subprocess
import sys

import pytest

# The keys are real events, and the script goes on only when the window shows what it waits for.
TYPIST = """
import runpy, sys
from toolkit import Translator

def shows(wanted):
    while wanted != window.result.get("1.0", "end-1c"):
        window.after(20, window.quit)
        window.mainloop()

with Translator(sys.argv[2]) as translator:
    window = runpy.run_path(sys.argv[1])["Window"](translator, None, "de")
    window.update()
    window.entry.focus_force()
    window.update()
    for key in "The house is small.":
        window.entry.event_generate("<Key>", keysym={" ": "space", ".": "period"}.get(key, key))
    shows("Das Haus ist klein.")
    window.entry.replace("1.13", "end", "wonderful. The house is small.")
    shows("Das Haus ist wunderbar. Das Haus ist klein.")
    window.entry.delete("1.0", "end")
    shows("")
    window.destroy()
"""


@pytest.mark.skipif(not importlib.util.find_spec("_tkinter"), reason="needs Tk")
def test_the_window_follows_the_typing(examples, t5_small_int8):
    screen = ["xvfb-run", "--auto-servernum", "timeout", "120"] if sys.platform == "linux" else []
    if screen and not shutil.which("xvfb-run"):
        pytest.skip("needs xvfb-run")
    command = [*screen, sys.executable, "-c", TYPIST, examples / "window.py", t5_small_int8]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=180)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")

import subprocess
import sys

from tests.helpers import ROOT


def test_all_compiled_code_can_be_loaded_ahead():
    compiled = [
        ".".join(file.relative_to(ROOT).with_suffix("").parts)
        for file in (ROOT / "lossgap").rglob("*.py")
        if "@compiled(" in file.read_text()
    ]
    assert compiled
    script = """
import sys
from lossgap_worker.runtime.loading import load_all
load_all()
sys.exit(" ".join(set(sys.argv[1:]) - sys.modules.keys()) or 0)
"""
    subprocess.run([sys.executable, "-c", script, *compiled], check=True)

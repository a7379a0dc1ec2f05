import json
import subprocess
import sys

from tests.oversized import CASES, furnish

# One process for all: what one command loads, and its peak, show in all the later ones.
REFUSE = """
import contextlib, io, json, sys
from scenebench.cli import main

for sys.argv[1:] in json.loads(sys.argv[1]):
    with contextlib.redirect_stderr(io.StringIO()) as errors:
        try:
            main()
        except SystemExit as stop:
            status = stop.code
    peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
    print(json.dumps([status, errors.getvalue(), peak, "torch" in sys.modules]))
"""


def test_each_command_refuses_input_past_a_limit_without_torch_in_500_mb(home, tmp_path):
    furnish(home, scans=1)
    commands = []
    for number, case in enumerate(CASES.values()):
        case.write(path := tmp_path / f"{number}{case.name}")
        commands.append(case.arguments(path, home))
    lines = subprocess.check_output([sys.executable, "-c", REFUSE, json.dumps(commands)])
    for path in tmp_path.iterdir():
        path.unlink()
    for (what, case), line in zip(CASES.items(), lines.splitlines(), strict=True):
        status, message, peak, torch = json.loads(line)
        assert (status, torch) == (2, False), what
        assert case.name in message, what
        assert case.message in " ".join(message.split()), what
        assert peak < 500e6, what

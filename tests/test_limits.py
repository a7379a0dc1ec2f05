import subprocess
import sys
from pathlib import Path

from tests.oversized import CASES

REFUSE = """
import sys
from pathlib import Path
from scenebench.errors import InputError
from scenebench.runs.provenance import peak_memory
from tests.oversized import CASES

imported = peak_memory()  # with torch, which a config's package loads
for number, case in enumerate(CASES.values()):
    try:
        case.read(Path(sys.argv[1], f"{number}{case.name}"))
    except InputError as error:
        print(peak_memory() - imported, error)
"""


def test_input_past_each_limit_is_refused_in_little_memory(tmp_path):
    for number, case in enumerate(CASES.values()):
        case.write(tmp_path / f"{number}{case.name}")
    command = [sys.executable, "-c", REFUSE, tmp_path]
    lines = subprocess.check_output(command, text=True, cwd=Path(__file__).parents[1]).splitlines()
    for path in tmp_path.iterdir():
        path.unlink()
    for (what, case), line in zip(CASES.items(), lines, strict=True):
        assert case.name in line, what
        assert case.message in line, what
        assert int(line.split()[0]) < 300e6, what

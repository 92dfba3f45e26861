"""`python -m judges.training [FOLDER]` retrains the local judge from the committed cases."""

import sys
from pathlib import Path

from judges.case_files import CASES, HELD_OUT, read_cases
from judges.local.card import WEIGHTS

try:
    from judges.training.pipeline import train
except ModuleNotFoundError as error:
    sys.exit(f"Training needs {error.name}. In hive's checkout, run: pip install -e '.[train]'")

files = [path for path in sorted(CASES.glob("*.jsonl")) if path != HELD_OUT]
cases = [case for path in files for case in read_cases(path, labelled=True)]
for progress in train(cases, Path(sys.argv[1]) if sys.argv[1:] else WEIGHTS):
    print(progress, flush=True)

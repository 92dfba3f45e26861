"""`python -m judges.training CACHE [FOLDER]` retrains the local judge from the committed cases.

CACHE is a folder for finished steps. Empty it after changing how the reader is trained.
"""

import sys
from pathlib import Path

from judges.local.card import WEIGHTS

try:
    from judges.training.pipeline import train
except ModuleNotFoundError as error:
    sys.exit(f"Training needs {error.name}. In hive's checkout, run: pip install -e '.[train]'")

if len(sys.argv) not in (2, 3):
    sys.exit(__doc__)
for progress in train(Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else WEIGHTS):
    print(progress, flush=True)

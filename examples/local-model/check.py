"""Check that the two runs showed what they are meant to show.

Usage: check.py MODEL UNCHANGED.json CHANGED.json
"""

import json
import sys
from pathlib import Path
from typing import Any


def cases(path: str) -> dict[str, Any]:
    return {case["name"]: case for case in json.loads(Path(path).read_bytes())["cases"]}


model, unchanged, changed = sys.argv[1], cases(sys.argv[2]), cases(sys.argv[3])
pinned = [{"served": model, "recorded": model}]
checks = {
    "unchanged: both cases are the same": [c["outcome"] for c in unchanged.values()] == ["same", "same"],
    "unchanged: no live request": all(c["cost"]["requests"] == 0 for c in unchanged.values()),
    "changed: both cases went live": [c["cost"]["requests"] > 0 for c in changed.values()] == [True, True],
    f"changed: {model} answered, as recorded": all(c["models"] == pinned for c in changed.values()),
    "changed: the case with its own temperature holds": changed["kitchen"]["outcome"] in ("same", "changed"),
    "changed: the case that takes the default regressed": changed["bedroom"]["outcome"] == "regressed",
}
for claim, holds in checks.items():
    print("ok  " if holds else "FAIL", claim)
sys.exit(0 if all(checks.values()) else 1)

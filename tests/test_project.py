"""The README tells the truth, and the layers depend one way."""

import ast
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
#: What each layer may import, besides the modules at the top of the package.
LAYERS = {
    "formula": set(),
    "components": set(),
    "reporting": set(),
    "outcomes": {"components"},
    "resampling": {"components", "outcomes"},
}


def test_the_readme_example_prints_what_the_readme_shows(tmp_path):
    blocks = re.findall(
        r"code-block:: (\w+)\n\n((?:   .*\n|\n)+)", (ROOT / "README.rst").read_text()
    )
    code, shown = (
        textwrap.dedent(next(b for kind, b in blocks if kind == k))
        for k in ("python", "text")
    )
    script = "import matplotlib; matplotlib.use('agg')\n" + code
    run = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    assert run.stdout.startswith(shown.split("\n...")[0])


def test_importing_the_package_loads_no_heavy_library():
    script = (
        "import sys, plsmodels; print(*{name.split('.')[0] for name in sys.modules})"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    heavy = {
        "scipy",
        "statsmodels",
        "lifelines",
        "matplotlib",
        "joblib",
        "sklearn",
        "dask",
    }
    assert "plsmodels" in loaded and not heavy & set(loaded)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_those_before_it(layer):
    imported = set()
    for path in (ROOT / "plsmodels" / layer).rglob("*.py"):
        package = path.relative_to(ROOT).parts[:-1]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                base = package[: len(package) + 1 - node.level] if node.level else ()
                imported.add((*base, *(node.module or "").split("."))[:2])
    layers = {
        parts[1] for parts in imported if parts[0] == "plsmodels" and len(parts) > 1
    }
    assert layer in layers
    assert layers & {*LAYERS, "models"} <= {layer, *LAYERS[layer]}

"""What makes a rule run again, and a kernel compile again."""

import ast
import os
import re
import shutil
import sys

import pytest
from workflow.runs import run_command

from stiri.numeric import compilation
from stiri.sources import PACKAGE, WORKFLOW_ROOT, collect_imported_files
from stiri.workflow.fingerprints import collect_script_sources, compute_file_fingerprint

SCRIPTS = WORKFLOW_ROOT / "scripts"


@pytest.mark.parametrize(
    ("script", "module", "expected"),
    [
        ("fit_tiles", "models/rates.py", True),
        ("fit_tiles", "statistics/indices.py", True),
        ("fit_tiles", "numeric/compilation.py", True),
        ("fit_tiles", "report/figures.py", False),
        ("draw_figures", "report/figures.py", True),
        ("scan_alignment", "alignment/readers/maf.py", True),
        ("scan_alignment", "annotation/genes.py", False),
        ("scan_alignment", "statistics/indices.py", False),
        ("scan_alignment", "inference/site_rates.py", False),
    ],
)
def test_a_script_depends_on_the_modules_that_it_imports(script, module, expected):
    assert (PACKAGE / module).exists()
    assert (PACKAGE / module in collect_script_sources(script)) == expected


def test_each_rule_has_the_digest_of_its_own_script():
    rules = "".join(path.read_text() for path in (WORKFLOW_ROOT / "rules").glob("*.smk"))
    pairs = re.findall(r'track_source\("(\w+)"\).*?scripts/(\w+)\.py', rules, re.S)
    assert all(digested == script for digested, script in pairs)
    untracked = {path.stem for path in SCRIPTS.glob("*.py")} - {script for _, script in pairs}
    assert untracked == {"fetch_file", "publish"}


def test_no_import_that_pythons_parser_sees_is_missed():
    for path in (*SCRIPTS.glob("*.py"), *PACKAGE.rglob("*.py")):
        imported = collect_imported_files(path)
        for node in ast.walk(ast.parse(path.read_text())):
            if not isinstance(node, ast.ImportFrom):
                continue
            assert node.level == 0, f"{path} has a relative import, which reruns do not follow"
            package, *parts = node.module.split(".")
            stem = PACKAGE.joinpath(*parts)
            files = [stem.with_suffix(".py"), *(stem / f"{name.name}.py" for name in node.names)]
            assert package != "stiri" or {file for file in files if file.exists()} <= imported


@pytest.mark.parametrize("size", [10, 5_000_000])
def test_a_swap_that_keeps_size_or_mtime_changes_the_fingerprint(tmp_path, size):
    path = tmp_path / "mask.bed"
    path.write_bytes(b"a" * size)
    os.utime(path, (1e9, 1e9))
    before, change_time = compute_file_fingerprint(path), path.stat().st_ctime_ns
    assert compute_file_fingerprint(path) == before
    # A file system's clock may tick only once in several milliseconds.
    while path.stat().st_ctime_ns == change_time:
        path.write_bytes(b"a" * (size - 2) + b"ba")
        os.utime(path, (1e9, 1e9))
    assert compute_file_fingerprint(path) != before


def test_a_kernel_is_recompiled_only_when_a_module_that_it_imports_changes(tmp_path):
    package = tmp_path / "stiri"
    for directory in ("models", "inference", "numeric"):
        (package / directory).mkdir(parents=True)
    for name in ("__init__.py", "numeric/compilation.py", "sources.py"):
        shutil.copy(PACKAGE / name, package / name)
    (package / "inference/loop.py").write_text(
        "from stiri.numeric.compilation import compile_kernel\n"
        "lazy from stiri.models.sizes import SIZE\nSIZE = SIZE\n"
        "size = compile_kernel(lambda: SIZE)\n"
    )

    def run_kernel():
        code = "from stiri.inference.loop import size; print(size())"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return run_command(tmp_path, sys.executable, "-B", "-c", code, env=environment)

    for size in (4, 16):
        (package / "models/sizes.py").write_text(f"SIZE = {size}\n")
        assert run_kernel().endswith(f"minute.\n{size}\n")
    (package / "inference/unrelated.py").write_text("# @kernel\n")
    assert run_kernel() == "16\n"


def test_each_kind_of_processor_has_its_own_kernels(monkeypatch):
    get_directory = compilation._get_kernel_cache_directory.__wrapped__
    original = get_directory(PACKAGE / "errors.py")
    monkeypatch.setattr(compilation, "get_host_cpu_features", lambda: "+other")
    assert get_directory(PACKAGE / "errors.py") != original

"""The manual's examples, run on simulated files under the names that they use."""

import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from stiri.cli import main
from stiri.config.loading import load_config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def find_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def find_commands(text):
    """Return the arguments of each line that calls stiri, up to any redirection."""
    lines = [line.strip() for line in text.replace("\\\n", " ").splitlines()]
    calls = [re.split(r" [>|] ", line)[0] for line in lines if line.startswith("stiri ")]
    return [shlex.split(call, comments=True)[1:] for call in calls]


def find_page_commands(page):
    return find_commands("\n".join(find_code_blocks(page, "sh")))


def check_options(name, *arguments):
    from snakemake.cli import get_argument_parser

    command = main.get_command(None, name)
    known = {"--help"} | {option for param in command.params for option in param.opts}
    if name == "run":
        known |= set(get_argument_parser()._option_string_actions)
    assert {word.split("=")[0] for word in arguments if word.startswith("--")} <= known


@each_page
def test_commands_use_options_that_exist(page):
    for arguments in find_page_commands(page):
        check_options(*arguments)


@pytest.mark.parametrize("name", main.list_commands(None))
def test_every_command_has_an_example_in_its_help(name):
    examples = find_commands(CliRunner().invoke(main, [name, "--help"]).stdout)
    assert name in [arguments[0] for arguments in examples]
    for arguments in examples:
        check_options(*arguments)


@each_page
def test_configs_are_valid(page, tmp_path):
    for text in find_code_blocks(page, "yaml"):
        (tmp_path / "config.yaml").write_text(text)
        assert load_config([tmp_path / "config.yaml"], {})["datasets"]


@each_page
def test_links_have_targets(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    for link in re.findall(r'(?:\]\(|src=")(?!http)([^)"]+)', prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], link


def test_the_map_of_the_code_matches_the_subpackages():
    text = (ROOT / "docs/contributing.md").read_text()
    named_paths = {ROOT / path for path in re.findall(r"`(src/[^`]+)`", text)}
    assert all(path.exists() for path in named_paths)
    assert {path.parent for path in ROOT.glob("src/stiri/*/__init__.py")} <= named_paths


def test_the_api_page_prints_what_it_shows(tmp_path, monkeypatch):
    page = ROOT / "docs/api.md"
    monkeypatch.chdir(tmp_path)
    for arguments in find_page_commands(page):
        assert CliRunner().invoke(main, arguments).exit_code == 0
    failed, tried = doctest.testfile(str(page), module_relative=False)
    assert (failed, tried > 10) == (0, True)


@pytest.mark.slow
def test_the_readme_leads_from_an_alignment_to_the_reports(tmp_path):
    readme, guide = ROOT / "README.md", ROOT / "docs/report.md"
    (dataset,) = (config := yaml.safe_load(find_code_blocks(readme, "yaml")[0]))["datasets"]
    dataset |= yaml.safe_load(find_code_blocks(guide, "yaml")[0])

    def run_python(*arguments):
        result = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    species = ",".join(re.findall(r"\w+", dataset["tree"]))
    run_python("-m", "stiri", "simulate", "sim", "--species", species, "--chromosome", "chr1=600kb")
    (tmp_path / "sim/chr1.maf.gz").rename(tmp_path / dataset["alignment"])
    (tmp_path / "sim/genes.gtf.gz").rename(tmp_path / dataset["mask"])
    track = "".join(f"chr1\t{n}0000\t{n + 1}0000\t{n % 7}\n" for n in range(1, 90))
    (tmp_path / dataset["covariates"]["recombination"]).write_text(track)

    for arguments in find_page_commands(readme) + find_page_commands(guide):
        run_python("-m", "stiri", *arguments)
        if arguments == ["init"]:
            (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    assert "rejected" in run_python("-c", *find_code_blocks(readme, "python"))

    page = (tmp_path / "results/report.html").read_text()
    figures = sorted((tmp_path / "results/fungi/figures").glob("*.png"))
    assert page.count("data:image/png") == len(figures) == 10
    assert "Spearman" in (tmp_path / "snakemake.html").read_text()

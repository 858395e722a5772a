import numpy as np
import pytest
import yaml
from workflow.runs import read_files, run_workflow

import stiri
from stiri.ancestors.reconstruction import PIECE_SIZE
from stiri.config.loading import load_config
from stiri.report.file_names import to_file_stem
from stiri.validation.ancestors import TREES, simulate_genome, write_maf
from stiri.workflow.datasets import resolve_datasets

BRANCH = "$(touch${IFS}x)"
NEWICK = f"(('{BRANCH}',b),out)"


@pytest.mark.slow
def test_the_workflow_writes_the_files_of_the_api(tmp_path):
    size, rng = round(1.1 * PIECE_SIZE, -3), np.random.default_rng(0)
    genome = simulate_genome(stiri.parse_tree(NEWICK), TREES["human"][1], int(size), rng)
    write_maf(genome, alignment := tmp_path / "simulated.maf")
    bases = genome.bases[0, genome.is_present[0]][:1000]
    (variants := tmp_path / "it's.vcf").write_text(
        "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
        + "".join(
            f"1\t{p}\t.\t{'ACGT'[b]}\t{'ACGT'[b ^ 2]}\t.\t.\t.\n" for p, b in enumerate(bases, 1)
        )
    )
    dataset = {"name": "sim", "alignment": alignment.name, "tree": NEWICK, "batch_size": 1}
    dataset |= {"reconstruct": [BRANCH], "variants": variants.name, "tile_size": "1Mb"}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump({"datasets": [dataset]}))
    assert "1,000 records" in run_workflow(tmp_path, "tables")

    direct = tmp_path / "direct"
    stiri.reconstruct_ancestors(alignment, NEWICK, direct / "ancestors", [BRANCH])
    stiri.polarise_variants(alignment, NEWICK, variants, direct / "variants.vcf.gz")
    (direct / "ancestors/ancestor_calls.tsv").rename(direct / "ancestor_calls.tsv")
    expected = {name: data for name, data in read_files(direct).items() if ".stiri-" not in name}
    assert f"ancestors/{to_file_stem(BRANCH)}.substitutions.tsv.gz.tbi" in expected
    assert [
        item[0] for item in expected.items() - read_files(tmp_path / "results/sim").items()
    ] == []


MISTAKES = {
    "root_branch": ({"reconstruct": ["out"]}, "reconstruct: .* not identifiable"),
    "own_result": ({"variants": "results/sim/variants.vcf.gz"}, "would replace"),
}


@pytest.mark.parametrize(("values", "message"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_in_the_config_is_refused(values, message):
    dataset = {"name": "sim", "alignment": "a.maf", "tree": NEWICK} | values
    with pytest.raises(stiri.InputError, match=message):
        resolve_datasets(load_config([], {"datasets": [dataset]}), must_exist=False)

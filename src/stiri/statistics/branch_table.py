"""branches.tsv: the genome-wide estimates and verdicts, in one row per class and branch."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from stiri.files.tables import build_table
from stiri.statistics.indices import HYPOTHESES, IRIS, STIS
from stiri.statistics.verdicts import BranchAssessment, BranchKey

_COLUMNS = (
    *("class", "branch", "sites", "substitutions", "gc", "gc_equilibrium"),
    *(
        f"{name}{suffix}"
        for name in (*STIS, *IRIS)
        for suffix in ("", "_low", "_high", "_allowance")
    ),
    *(
        template.format(hypothesis.name)
        for hypothesis in HYPOTHESES
        for template in ("p_{}", "p_{}_adjusted", "{}")
    ),
)


def build_branch_table(assessments: Mapping[BranchKey, BranchAssessment]) -> pd.DataFrame:
    return build_table([_list_cells(*item) for item in assessments.items()], _COLUMNS)


def _list_cells(key: BranchKey, assessment: BranchAssessment) -> dict[str, Any]:
    cells: dict[str, Any] = {"class": key[0], "branch": key[1], "sites": assessment.sites}
    cells["substitutions"] = assessment.substitutions
    for name, estimate in assessment.estimates.items():
        cells |= {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
    cells |= {f"{name}_allowance": value for name, value in assessment.allowances.items()}
    for hypothesis, verdict in assessment.verdicts.items():
        cells[hypothesis.name] = verdict.note
        cells[f"p_{hypothesis.name}"] = verdict.p_value
        cells[f"p_{hypothesis.name}_adjusted"] = verdict.adjusted_p_value
    return cells

"""The summary's warnings grouped by source, with each source's meaning and recommended action."""

from typing import NamedTuple

from stiri.report.saved_results import SavedResults
from stiri.tile import ALL_SITES


class WarningSource(NamedTuple):
    title: str
    meaning: str
    advice: str


WARNING_SOURCES = {
    "tree": WarningSource(
        "Doubts about the tree",
        "Each branch is measured against its neighbours in the tree. If they are the wrong ones, "
        "substitutions are put on the wrong branch or read backwards, which can make or hide "
        "either effect. Branches near the species named are the most affected.",
        "Correct the tree, or leave the doubtful species out of “species” in the config. "
        "An answer that stays the same does not depend on them.",
    ),
    "input": WarningSource(
        "Input that was lost or may be wrong",
        "The answers describe the columns that were used. Those that remain after a large loss "
        "tend to be the more conserved, and a mask that misses its target leaves sites under "
        "selection among them.",
        "See “How much was analysed” below, and each species’ coverage by “stiri inspect”. Choose "
        "better aligned species if there are any, and check that every file of regions is for "
        "the reference’s assembly. If the loss is expected, state it with the result.",
    ),
    "tiles": WarningSource(
        "Many tiles were left out",
        "The tiles that remain may evolve faster or more slowly than the rest, and may not stand "
        "for the whole.",
        "Use more data if they have too few substitutions even together, and closer species if "
        "they are saturated. The column “status” of tiles.tsv gives each tile’s reason.",
    ),
    "fit": WarningSource(
        "The model fits badly",
        "The data hold patterns that the model cannot produce, and part of that can show as "
        "non-stationarity or irreversibility. A small effect on these branches may be false.",
        "Follow the advice above, and see in the column lack_of_fit of tiles.tsv whether a few "
        "regions cause it. Leave those out with “exclude” in the config.",
    ),
    "path": WarningSource(
        "A result covers more than its branch",
        "The indices are an average over this branch and those above it that the path takes in.",
        "Report them for the whole path, or add a sister species that is better aligned.",
    ),
    "assembly": WarningSource(
        "An assembly may have sequencing errors",
        "Errors count as substitutions on that species’ branch. They can fake irreversibility, "
        "move its equilibrium GC content, and make it differ from its sister. The allowance does "
        "not cover them. A real change in the mutation spectrum would look the same.",
        "Trust the sister’s branch more, and do not report a difference between the two until a "
        "better assembly, or leaving out bases of low quality, confirms it.",
    ),
    "cross_check": WarningSource(
        "The two fitting methods disagree",
        "A difference near one standard error (SE) is no larger than that tile’s own noise, and "
        "leaves the answers as they are. One of several SEs, or of one sign on many tiles, means "
        "that this rate or index depends on the method.",
        "Raise “cross_check” to compare more tiles. If the difference persists, do not "
        "rely on that rate or index.",
    ),
}


class WarningGroup(NamedTuple):
    """The warnings of one source. Those that apply to the focal branch on all sites come first."""

    name: str
    source: WarningSource
    messages: list[str]
    affects_answers: bool


def group_warnings(results: SavedResults) -> list[WarningGroup]:
    """Group the warnings by source, starting with the groups that affect the main answers."""
    warnings = results.warnings
    is_focal = warnings["branch"].isin(["", results.focal]) & (warnings["class"] == ALL_SITES)
    groups = [
        WarningGroup(
            str(name),
            WARNING_SOURCES[str(name)],
            rows.sort_values("is_focal", ascending=False, kind="stable")["note"].tolist(),
            bool(rows["is_focal"].any()),
        )
        for name, rows in warnings.assign(is_focal=is_focal).groupby("quantity", sort=False)
    ]
    return sorted(groups, key=lambda group: not group.affects_answers)

# In: finished tables, figures and the page, in work/stiri/. Out: their copies in results/.
#
# Publishing a set of files deletes the previous set, and the sets drawn from it (`outdates`, in
# which "." is the page). Only files that a manifest lists are ever deleted or replaced.


# A rule for each dataset, since they differ in their tables.
for dataset_number, dataset_name in enumerate(DATASETS, 1):

    rule:
        name:
            f"publish_tables_{dataset_number}"
        input:
            TABLE_GUARD.check_before_run,
            finished=list_report_tables(dataset_name) + list_reference_outputs(dataset_name),
        output:
            [f"results/{{dataset}}/{table}" for table in list_table_names(dataset_name)],
        log:
            "logs/stiri/{dataset}/publish_tables.log",
        wildcard_constraints:
            dataset=re.escape(dataset_name),
        localrule: True
        conda:
            "../envs/stiri.yaml"
        resources:
            obstacles=TABLE_GUARD.count_obstacles,
        params:
            roots=PUBLISH_ROOTS,
            directory="{dataset}",
            outdates=[".", "paper"] if dataset_name in PAPER_DATASETS else ["."],
        script:
            "../scripts/publish.py"


rule publish_figures:
    input:
        FIGURE_GUARD.check_before_run,
        finished=["work/stiri/{dataset}/figures", "work/stiri/{dataset}/tracks"],
        current=lambda wildcards: list_published_tables(wildcards.dataset),
    output:
        [f"results/{{dataset}}/{flag}" for flag in FIGURE_FLAGS],
    log:
        "logs/stiri/{dataset}/publish_figures.log",
    localrule: True
    conda:
        "../envs/stiri.yaml"
    resources:
        obstacles=FIGURE_GUARD.count_obstacles,
    params:
        roots=PUBLISH_ROOTS,
        directory="{dataset}",
        outdates=["."],
        keep=lambda wildcards: list_table_and_index_names(wildcards.dataset),
    script:
        "../scripts/publish.py"


rule publish_paper:
    input:
        PAPER_GUARD.check_before_run,
        finished=["work/stiri/paper"],
        tables=[list_published_tables(name) for name in PAPER_DATASETS],
    output:
        f"results/paper/{FLAG_NAME}",
    log:
        "logs/stiri/paper/publish_paper.log",
    localrule: True
    conda:
        "../envs/stiri.yaml"
    resources:
        obstacles=PAPER_GUARD.count_obstacles,
    params:
        roots=PUBLISH_ROOTS,
        directory="paper",
        outdates=["."],
    script:
        "../scripts/publish.py"


rule publish_report:
    input:
        REPORT_GUARD.check_before_run,
        finished=["work/stiri/report.html"],
        figures=expand("results/{dataset}/{flag}", dataset=DATASETS, flag=FIGURE_FLAGS),
        paper=[f"results/paper/{FLAG_NAME}"] if PAPER_DATASETS else [],
    output:
        "results/report.html",
    log:
        "logs/stiri/report/publish_report.log",
    localrule: True
    conda:
        "../envs/stiri.yaml"
    resources:
        obstacles=REPORT_GUARD.count_obstacles,
    params:
        roots=PUBLISH_ROOTS,
        directory=".",
        outdates=[],
    script:
        "../scripts/publish.py"


rule publish_validation:
    input:
        VALIDATION_GUARD.check_before_run,
        finished=["work/stiri/validation/checks.tsv", "work/stiri/validation/qq.png"],
    output:
        checks="results/validation/checks.tsv",
        plot="results/validation/qq.png",
    log:
        "logs/stiri/validation/publish_validation.log",
    localrule: True
    conda:
        "../envs/stiri.yaml"
    resources:
        obstacles=VALIDATION_GUARD.count_obstacles,
    params:
        roots=PUBLISH_ROOTS,
        directory="validation",
        outdates=[],
    script:
        "../scripts/publish.py"


rule tables:
    """Make every dataset's tables, without figures or the report."""
    input:
        METADATA_FLAG,
        [list_published_tables(name) for name in DATASETS],

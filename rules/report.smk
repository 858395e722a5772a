# In: each dataset's tables and provenance.
# Out: its figures/, tracks/ and correlations.tsv; the paper's figures; the page.

PAPER_DATASETS = [name for name in ("fly", "human") if name in DATASETS]
FIGURE_CAPTIONS = "../resources/captions/figures.rst"


report: "../resources/captions/workflow.rst"


rule correlate_covariates:
    input:
        tiles="work/stiri/{dataset}/tiles.tsv",
        means="work/stiri/{dataset}/covariates.tsv",
    output:
        correlations="work/stiri/{dataset}/correlations.tsv",
    log:
        "logs/stiri/{dataset}/correlate_covariates.log",
    benchmark:
        "logs/stiri/{dataset}/correlate_covariates.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(1000, per_input_mb=3),
        runtime=request_minutes(10, per_input_mb=0.05),
    params:
        source=track_source("correlate_covariates"),
    script:
        "../scripts/correlate_covariates.py"


rule draw_figures:
    input:
        tables=lambda wildcards: list_report_tables(wildcards.dataset),
    output:
        figures=report(
            directory("work/stiri/{dataset}/figures"),
            patterns=["{figure}.png"],
            caption=FIGURE_CAPTIONS,
            category="Datasets",
            subcategory="{dataset}",
            labels={"figure": "{figure}"},
        ),
        tracks=directory("work/stiri/{dataset}/tracks"),
    log:
        "logs/stiri/{dataset}/draw_figures.log",
    benchmark:
        "logs/stiri/{dataset}/draw_figures.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(1000, per_input_mb=2),
        runtime=request_minutes(10, per_input_mb=0.05),
    params:
        source=track_source("draw_figures"),
    script:
        "../scripts/draw_figures.py"


rule draw_paper:
    input:
        tables=[table for name in PAPER_DATASETS for table in list_dataset_tables(name)],
    output:
        directory=report(
            directory("work/stiri/paper"),
            patterns=["{figure}.png"],
            caption=FIGURE_CAPTIONS,
            category="The paper's figures",
            labels={"figure": "{figure}"},
        ),
    log:
        "logs/stiri/paper/draw_paper.log",
    benchmark:
        "logs/stiri/paper/draw_paper.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(1000, per_input_mb=2),
        runtime=request_minutes(10),
    params:
        source=track_source("draw_paper"),
    script:
        "../scripts/draw_paper.py"


rule write_report:
    input:
        tables=[table for name in DATASETS for table in list_report_tables(name)],
        figures=expand("work/stiri/{dataset}/figures", dataset=DATASETS),
        tracks=expand("work/stiri/{dataset}/tracks", dataset=DATASETS),
        paper=["work/stiri/paper"] if PAPER_DATASETS else [],
    output:
        page=report("work/stiri/report.html", category="Report"),
    log:
        "logs/stiri/report/write_report.log",
    benchmark:
        "logs/stiri/report/write_report.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(1000, per_input_mb=2),
        runtime=request_minutes(10),
    params:
        source=track_source("write_report"),
    script:
        "../scripts/write_report.py"

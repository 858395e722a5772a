# In: a dataset's tables and input files. Out: the verdicts, the comparisons and the provenance.


rule summarise:
    input:
        tiles="work/stiri/{dataset}/tiles.tsv",
        classes="work/stiri/{dataset}/classes.json",
        tree="work/stiri/{dataset}/tree.json",
        truth=get_files("truth"),
        warnings=list_warning_files,
        cross_check=lambda wildcards: [
            path
            for path in list_dataset_tables(wildcards.dataset)
            if path.endswith("cross_check.tsv")
        ],
    output:
        summary="work/stiri/{dataset}/summary.tsv",
        branches="work/stiri/{dataset}/branches.tsv",
    log:
        "logs/stiri/{dataset}/summarise.log",
    benchmark:
        "logs/stiri/{dataset}/summarise.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(1500),
        runtime=request_minutes(20),
    params:
        focal=get_setting("options.focal"),
        simulated=get_setting("options.simulated"),
        fingerprints=lambda wildcards: compute_file_fingerprints(
            get_dataset(wildcards).files["truth"]
        ),
        source=track_source("summarise"),
    script:
        "../scripts/summarise.py"


rule compare:
    input:
        tiles="work/stiri/{dataset}/tiles.tsv",
        counts=lambda wildcards: [
            path
            for table in ("tiles", "groups")
            for path in list_batch_tables(wildcards, table, ".counts")
        ],
        classes="work/stiri/{dataset}/classes.json",
        tree="work/stiri/{dataset}/tree.json",
    output:
        rates="work/stiri/{dataset}/rates.tsv",
        spectrum="work/stiri/{dataset}/spectrum.tsv",
        contrasts="work/stiri/{dataset}/contrasts.tsv",
        tree="work/stiri/{dataset}/tree.nwk",
    log:
        "logs/stiri/{dataset}/compare.log",
    benchmark:
        "logs/stiri/{dataset}/compare.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(1000, per_input_mb=3),
        runtime=request_minutes(20),
    params:
        focal=get_setting("options.focal"),
        source=track_source("compare"),
    script:
        "../scripts/compare.py"


rule record_provenance:
    input:
        alignments="work/stiri/{dataset}/alignments.json",
        other_files=list_non_alignment_files,
        tables=lambda wildcards: [
            path for path in list_dataset_tables(wildcards.dataset) if path.endswith(".tsv")
        ],
    output:
        provenance="work/stiri/{dataset}/provenance.json",
    log:
        "logs/stiri/{dataset}/record_provenance.log",
    localrule: True
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(500),
        runtime=request_minutes(10),
    params:
        locations=list_input_sources,
        fingerprints=lambda wildcards: compute_file_fingerprints(
            list_non_alignment_files(wildcards)
        ),
        config=get_setting("config"),
        versions={name: importlib.metadata.version(name) for name in ("stiri", "snakemake")},
        source=track_source("record_provenance"),
    script:
        "../scripts/record_provenance.py"

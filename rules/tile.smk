# In: alignments and masks. Out: the store, the checked tree, the plan of tiles, its accounting
# and the covariates' means.


rule track_metadata:
    """Snakemake cannot see a changed setting once .snakemake/ is lost. Then all is made again."""
    input:
        prepare_run,
    output:
        touch(local(METADATA_FLAG_PATH)),
    localrule: True


rule compile_readers:
    input:
        metadata=METADATA_FLAG,
    output:
        done=touch(COMPILED_READERS),
    log:
        "logs/stiri/compiled/readers.log",
    benchmark:
        "logs/stiri/compiled/readers.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(1500),
        runtime=request_minutes(10),
    params:
        source=track_source("compile_readers"),
    message:
        "compiling the readers (slow only on first use)"
    script:
        "../scripts/compile_readers.py"


rule scan_alignment:
    """Read one alignment file, or a batch of small ones."""
    input:
        alignments=list_batch_alignments,
        compiled=COMPILED_READERS,
    output:
        shards=directory("work/stiri/{dataset}/shards/{files}"),
    log:
        "logs/stiri/{dataset}/scan_alignment.{files}.log",
    benchmark:
        "logs/stiri/{dataset}/scan_alignment.{files}.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(2000),
        runtime=request_minutes(10, per_input_mb=0.02),
    params:
        selection=get_setting("scan_values"),
        shard_names=lambda wildcards: get_file_batches(wildcards.dataset)[wildcards.files],
        fingerprints=lambda wildcards: compute_file_fingerprints(list_batch_alignments(wildcards)),
        source=track_source("scan_alignment"),
    script:
        "../scripts/scan_alignment.py"


rule merge_columns:
    input:
        unpack(get_setting("region_files")),
        shards=lambda wildcards: [
            f"work/stiri/{wildcards.dataset}/shards/{files}"
            for files in get_file_batches(wildcards.dataset)
        ],
    output:
        columns=directory("work/stiri/{dataset}/columns"),
        alignments="work/stiri/{dataset}/alignments.json",
    log:
        "logs/stiri/{dataset}/merge_columns.log",
    benchmark:
        "logs/stiri/{dataset}/merge_columns.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(2000),
        runtime=request_minutes(10, per_input_mb=0.01),
    params:
        site_values=get_setting("site_values"),
        shard_names=lambda wildcards: list(get_dataset(wildcards).shards),
        regions=lambda wildcards: {
            key: [paths, compute_file_fingerprints(paths)]
            for key, paths in get_dataset(wildcards).region_files.items()
        },
        source=track_source("merge_columns"),
    script:
        "../scripts/merge_columns.py"


rule check_tree:
    """Infer the tree under `tree: auto`, or check it; and choose each branch's species."""
    input:
        columns="work/stiri/{dataset}/columns",
    output:
        tree="work/stiri/{dataset}/tree.json",
    log:
        "logs/stiri/{dataset}/check_tree.log",
    benchmark:
        "logs/stiri/{dataset}/check_tree.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(2000),
        runtime=request_minutes(30),
    params:
        tree=get_setting("given_tree"),
        outgroup=get_setting("options.outgroup"),
        source=track_source("check_tree"),
    script:
        "../scripts/check_tree.py"


checkpoint plan_tiles:
    input:
        unpack(get_setting("region_files")),
        columns="work/stiri/{dataset}/columns",
        tree="work/stiri/{dataset}/tree.json",
        class_files=get_setting("class_files"),
    output:
        plan="work/stiri/{dataset}/plan.tsv",
        classes="work/stiri/{dataset}/classes.json",
        accounting="work/stiri/{dataset}/accounting.tsv",
        losses="work/stiri/{dataset}/losses.tsv",
    log:
        "logs/stiri/{dataset}/plan_tiles.log",
    benchmark:
        "logs/stiri/{dataset}/plan_tiles.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(2000),
        runtime=request_minutes(10),
    params:
        tile_size=get_setting("options.tile_size"),
        tile_by=get_setting("options.tile_by"),
        site_values=get_setting("site_values"),
        focal=get_setting("planning_focal"),
        counts_focal_species=get_setting("settings.fits_species_subsets"),
        classes=lambda wildcards: list(map(list, get_dataset(wildcards).site_classes)),
        covariates=get_setting("binned_covariates"),
        fingerprints=lambda wildcards: compute_file_fingerprints(get_dataset(wildcards).class_files),
        source=track_source("plan_tiles"),
    script:
        "../scripts/plan_tiles.py"


checkpoint average_covariates:
    """A checkpoint, so that fits wait for its checks without depending on its output."""
    input:
        columns="work/stiri/{dataset}/columns",
        plan="work/stiri/{dataset}/plan.tsv",
        tracks=get_files("covariate"),
        aliases=get_files("aliases"),
    output:
        means="work/stiri/{dataset}/covariates.tsv",
        warnings="work/stiri/{dataset}/covariate_warnings.json",
    log:
        "logs/stiri/{dataset}/average_covariates.log",
    benchmark:
        "logs/stiri/{dataset}/average_covariates.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(1000, per_input_mb=15),
        runtime=request_minutes(10, per_input_mb=0.05),
    params:
        names=lambda wildcards: list(get_dataset(wildcards).covariates),
        fingerprints=lambda wildcards: compute_file_fingerprints(
            get_dataset(wildcards).files["covariate"] + get_dataset(wildcards).files["aliases"]
        ),
        source=track_source("average_covariates"),
    script:
        "../scripts/average_covariates.py"

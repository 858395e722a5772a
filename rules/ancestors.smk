# In: the columns, the checked tree and any VCF.
# Out: ancestors/ and variants.vcf.gz, each with its table of calls.
#
# The reference and the VCF are cut into fixed pieces, so results do not depend on the batches.


checkpoint plan_reconstruction:
    input:
        columns="work/stiri/{dataset}/columns",
        tree="work/stiri/{dataset}/tree.json",
    output:
        plan="work/stiri/{dataset}/ancestor_plan.json",
    log:
        "logs/stiri/{dataset}/plan_reconstruction.log",
    benchmark:
        "logs/stiri/{dataset}/plan_reconstruction.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(1500),
        runtime=request_minutes(10),
    params:
        branches=get_setting("workflow.reconstruct"),
        source=track_source("plan_reconstruction"),
    script:
        "../scripts/plan_reconstruction.py"


checkpoint scan_variants:
    input:
        columns="work/stiri/{dataset}/columns",
        variants=get_files("variants"),
        aliases=get_files("aliases"),
    output:
        snps="work/stiri/{dataset}/snps.bin",
        plan="work/stiri/{dataset}/variant_plan.json",
        warnings="work/stiri/{dataset}/variant_warnings.json",
    log:
        "logs/stiri/{dataset}/scan_variants.log",
    benchmark:
        "logs/stiri/{dataset}/scan_variants.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(1500),
        runtime=request_minutes(20, per_input_mb=0.05),
    params:
        fingerprints=lambda wildcards: compute_file_fingerprints(
            get_dataset(wildcards).files["variants"] + get_dataset(wildcards).files["aliases"]
        ),
        source=track_source("scan_variants"),
    script:
        "../scripts/scan_variants.py"


rule fit_tree_model:
    input:
        wait_for_input_checks,
        columns="work/stiri/{dataset}/columns",
        tree="work/stiri/{dataset}/tree.json",
        compiled=COMPILED_MODELS,
    output:
        model="work/stiri/{dataset}/tree_model.json",
        warnings="work/stiri/{dataset}/tree_model_warnings.json",
    log:
        "logs/stiri/{dataset}/fit_tree_model.log",
    benchmark:
        "logs/stiri/{dataset}/fit_tree_model.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(2000),
        runtime=lambda wildcards, attempt: (20 + get_dataset(wildcards).species_count)
        * 3 ** (attempt - 1),
    params:
        source=track_source("fit_tree_model"),
    script:
        "../scripts/fit_tree_model.py"


rule reconstruct_pieces:
    input:
        columns="work/stiri/{dataset}/columns",
        model="work/stiri/{dataset}/tree_model.json",
    output:
        pieces="work/stiri/{dataset}/ancestor_pieces/{stem}/{batch}.bin",
    log:
        "logs/stiri/{dataset}/reconstruct_pieces.{stem}.{batch}.log",
    benchmark:
        "logs/stiri/{dataset}/reconstruct_pieces.{stem}.{batch}.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(1500),
        runtime=estimate_piece_minutes,
    params:
        branch=get_reconstructed_branch,
        source=track_source("reconstruct_pieces"),
    script:
        "../scripts/reconstruct_pieces.py"


rule gather_ancestors:
    input:
        unpack(list_ancestor_batches),
        columns="work/stiri/{dataset}/columns",
    output:
        directory=directory("work/stiri/{dataset}/ancestors"),
        calls=f"work/stiri/{{dataset}}/{ANCESTOR_CALLS_FILE}",
    log:
        "logs/stiri/{dataset}/gather_ancestors.log",
    benchmark:
        "logs/stiri/{dataset}/gather_ancestors.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(1500),
        runtime=request_minutes(10, per_input_mb=0.02),
    params:
        branches=get_setting("workflow.reconstruct"),
        source=track_source("gather_ancestors"),
    script:
        "../scripts/gather_ancestors.py"


rule polarise_pieces:
    input:
        columns="work/stiri/{dataset}/columns",
        model="work/stiri/{dataset}/tree_model.json",
        snps="work/stiri/{dataset}/snps.bin",
    output:
        pieces="work/stiri/{dataset}/variant_pieces/{batch}.bin",
    log:
        "logs/stiri/{dataset}/polarise_pieces.{batch}.log",
    benchmark:
        "logs/stiri/{dataset}/polarise_pieces.{batch}.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(1500),
        runtime=estimate_piece_minutes,
    params:
        source=track_source("polarise_pieces"),
    script:
        "../scripts/polarise_pieces.py"


rule gather_variants:
    input:
        columns="work/stiri/{dataset}/columns",
        variants=get_files("variants"),
        batches=lambda wildcards: list_piece_batches(
            wildcards, "variant_plan.json", "variant_pieces"
        ),
        snps="work/stiri/{dataset}/snps.bin",
    output:
        variants=f"work/stiri/{{dataset}}/{VARIANTS_FILE}",
        calls=f"work/stiri/{{dataset}}/{VARIANT_CALLS_FILE}",
    log:
        "logs/stiri/{dataset}/gather_variants.log",
    benchmark:
        "logs/stiri/{dataset}/gather_variants.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(1500),
        runtime=request_minutes(20, per_input_mb=0.1),
    params:
        source=track_source("gather_variants"),
    script:
        "../scripts/gather_variants.py"

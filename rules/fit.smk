# In: the columns and the plan of tiles. Out: tiles.tsv, models.tsv and the cross-check.
#
# A tile's null is simulated in the job that fits it, so that the tile is loaded once. Tiles that
# prove too small are then fitted again in groups.


rule compile_models:
    input:
        prepare_run,
    output:
        done=touch(COMPILED_MODELS),
    log:
        "logs/stiri/compiled/models.log",
    benchmark:
        "logs/stiri/compiled/models.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(1500),
        runtime=request_minutes(10),
    params:
        source=track_source("compile_models"),
    message:
        "compiling the models (slow only on first use: up to a minute)"
    script:
        "../scripts/compile_models.py"


rule fit_tiles:
    input:
        columns="work/stiri/{dataset}/columns",
        plan="work/stiri/{dataset}/plan.tsv",
        tree="work/stiri/{dataset}/tree.json",
        classes="work/stiri/{dataset}/classes.json",
        compiled=COMPILED_MODELS,
    output:
        table="work/stiri/{dataset}/tiles/{batch}.tsv",
        counts="work/stiri/{dataset}/tiles/{batch}.counts",
    log:
        "logs/stiri/{dataset}/fit_tiles.{batch}.log",
    benchmark:
        "logs/stiri/{dataset}/fit_tiles.{batch}.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=estimate_fit_memory("tiles"),
        runtime=estimate_batch_minutes("tiles"),
    params:
        settings=get_setting("fit_values"),
        source=track_source("fit_tiles"),
    script:
        "../scripts/fit_tiles.py"


checkpoint plan_groups:
    input:
        batches=lambda wildcards: list_batch_tables(wildcards, "tiles"),
    output:
        groups="work/stiri/{dataset}/groups.json",
        sizes="work/stiri/{dataset}/group_sizes.json",
    log:
        "logs/stiri/{dataset}/plan_groups.log",
    benchmark:
        "logs/stiri/{dataset}/plan_groups.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(1000, per_input_mb=1),
        runtime=request_minutes(10, per_input_mb=0.01),
    params:
        source=track_source("plan_groups"),
    script:
        "../scripts/plan_groups.py"


rule fit_groups:
    input:
        columns="work/stiri/{dataset}/columns",
        plan="work/stiri/{dataset}/plan.tsv",
        tree="work/stiri/{dataset}/tree.json",
        classes="work/stiri/{dataset}/classes.json",
        groups="work/stiri/{dataset}/groups.json",
        compiled=COMPILED_MODELS,
    output:
        table="work/stiri/{dataset}/groups/{batch}.tsv",
        counts="work/stiri/{dataset}/groups/{batch}.counts",
    log:
        "logs/stiri/{dataset}/fit_groups.{batch}.log",
    benchmark:
        "logs/stiri/{dataset}/fit_groups.{batch}.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=estimate_fit_memory("groups"),
        runtime=estimate_batch_minutes("groups"),
    params:
        settings=get_setting("fit_values"),
        source=track_source("fit_groups"),
    script:
        "../scripts/fit_groups.py"


rule gather_tiles:
    input:
        batches=lambda wildcards: list_batch_tables(wildcards, "tiles"),
        groups="work/stiri/{dataset}/groups.json",
        group_batches=lambda wildcards: list_batch_tables(wildcards, "groups"),
    output:
        table="work/stiri/{dataset}/tiles.tsv",
    log:
        "logs/stiri/{dataset}/gather_tiles.log",
    benchmark:
        "logs/stiri/{dataset}/gather_tiles.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(1000, per_input_mb=3),
        runtime=request_minutes(10, per_input_mb=0.01),
    params:
        source=track_source("gather_tiles"),
    script:
        "../scripts/gather_tiles.py"


rule compare_models:
    input:
        columns="work/stiri/{dataset}/columns",
        plan="work/stiri/{dataset}/plan.tsv",
        tree="work/stiri/{dataset}/tree.json",
        compiled=COMPILED_MODELS,
    output:
        table="work/stiri/{dataset}/models/{batch}.tsv",
    log:
        "logs/stiri/{dataset}/compare_models.{batch}.log",
    benchmark:
        "logs/stiri/{dataset}/compare_models.{batch}.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=estimate_fit_memory("tiles"),
        runtime=estimate_batch_minutes("models"),
    params:
        method=get_setting("settings.method"),
        source=track_source("compare_models"),
    script:
        "../scripts/compare_models.py"


rule gather_models:
    input:
        batches=lambda wildcards: list_batch_tables(wildcards, "models"),
    output:
        table="work/stiri/{dataset}/models.tsv",
    log:
        "logs/stiri/{dataset}/gather_models.log",
    localrule: True
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(500),
        runtime=request_minutes(10),
    params:
        source=track_source("gather_models"),
    script:
        "../scripts/gather_models.py"


rule cross_check:
    input:
        wait_for_input_checks,
        columns="work/stiri/{dataset}/columns",
        plan="work/stiri/{dataset}/plan.tsv",
        tree="work/stiri/{dataset}/tree.json",
        compiled=COMPILED_MODELS,
    output:
        table="work/stiri/{dataset}/cross_check.tsv",
        trace="work/stiri/{dataset}/mcml_trace.tsv",
    log:
        "logs/stiri/{dataset}/cross_check.log",
    benchmark:
        "logs/stiri/{dataset}/cross_check.benchmark.tsv"
    # It is one long job, which would leave the other cores idle if it came last.
    priority: 1
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=estimate_fit_memory("tiles"),
        runtime=request_minutes(60),
    params:
        settings=get_setting("fit_values"),
        tiles=get_setting("workflow.cross_check"),
        focal=get_setting("options.focal"),
        source=track_source("cross_check"),
    script:
        "../scripts/cross_check.py"

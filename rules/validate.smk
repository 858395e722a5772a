# Validation: seeded simulations of bias, coverage, size and power (docs/validation.md).
#
# needs:  nothing
# makes:  results/validation/checks.tsv and qq.png; the target `validate` fails if a check does

from stiri.validation.experiments import EXPERIMENTS, DATASET_EXPERIMENTS


rule run_experiment:
    input:
        compiled=COMPILED_MODELS,
    output:
        tiles="work/stiri/validation/{experiment}/tiles.tsv",
        figures="work/stiri/validation/{experiment}/figures.tsv",
    log:
        "logs/stiri/validation/run_experiment.{experiment}.log",
    benchmark:
        "logs/stiri/validation/run_experiment.{experiment}.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(1000),
        runtime=request_minutes(30),
    params:
        source=track_source("validate_experiment"),
    script:
        "../scripts/validate_experiment.py"


rule run_dataset_experiment:
    input:
        compiled=[COMPILED_MODELS, COMPILED_READERS],
    output:
        figures="work/stiri/validation/{experiment}/dataset.tsv",
    log:
        "logs/stiri/validation/run_dataset_experiment.{experiment}.log",
    benchmark:
        "logs/stiri/validation/run_dataset_experiment.{experiment}.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(2000),
        runtime=request_minutes(30),
    params:
        source=track_source("validate_dataset"),
    script:
        "../scripts/validate_dataset.py"


rule gather_experiments:
    input:
        tiles=expand(rules.run_experiment.output.tiles, experiment=EXPERIMENTS),
        figures=expand(rules.run_experiment.output.figures, experiment=EXPERIMENTS)
        + expand(rules.run_dataset_experiment.output.figures, experiment=DATASET_EXPERIMENTS),
    output:
        checks="work/stiri/validation/checks.tsv",
        plot="work/stiri/validation/qq.png",
    log:
        "logs/stiri/validation/gather.log",
    benchmark:
        "logs/stiri/validation/gather.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(1000),
        runtime=request_minutes(10),
    params:
        source=track_source("validate_gather"),
    script:
        "../scripts/validate_gather.py"


rule validate:
    input:
        checks=rules.publish_validation.output.checks,
    log:
        "logs/stiri/validation/verdict.log",
    localrule: True
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(1000),
        runtime=request_minutes(5),
    params:
        source=track_source("validate_verdict"),
    script:
        "../scripts/validate_verdict.py"

# In: a dataset's key `simulate`. Out: MAF, annotation and the truth in work/stiri/<dataset>/simulated/.


rule simulate_chromosome:
    input:
        metadata=METADATA_FLAG,
    output:
        alignment="work/stiri/{dataset}/simulated/{number}.maf.gz",
        genes="work/stiri/{dataset}/simulated/{number}.gtf.gz",
    log:
        "logs/stiri/{dataset}/simulate_chromosome.{number}.log",
    benchmark:
        "logs/stiri/{dataset}/simulate_chromosome.{number}.benchmark.tsv"
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(1000),
        runtime=request_minutes(20),
    params:
        simulation=get_setting("simulation_values"),
        chromosome=lambda wildcards: list(
            get_dataset(wildcards).workflow.simulate["chromosomes"].items()
        )[int(wildcards.number) - 1],
        source=track_source("simulate_chromosome"),
    script:
        "../scripts/simulate_chromosome.py"


rule describe_simulation:
    input:
        genes=lambda wildcards: [
            path.removesuffix(".maf.gz") + ".gtf.gz"
            for path in get_dataset(wildcards).files["alignment"]
        ],
    output:
        genes="work/stiri/{dataset}/simulated/genes.gtf.gz",
        truth="work/stiri/{dataset}/simulated/truth.tsv",
    log:
        "logs/stiri/{dataset}/describe_simulation.log",
    localrule: True
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(1000),
        runtime=request_minutes(10),
    params:
        simulation=get_setting("simulation_values"),
        source=track_source("describe_simulation"),
    script:
        "../scripts/describe_simulation.py"


rule simulate:
    """Make the simulated input and stop there."""
    input:
        [
            each.files["alignment"] + each.files["truth"]
            for each in DATASETS.values()
            if each.workflow.simulate
        ],

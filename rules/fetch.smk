# In: a URL, or a file whose name Snakemake cannot take. Out: a link to it under work/stiri/inputs/.


rule fetch_file:
    input:
        prepare_run,
    output:
        link="work/stiri/inputs/{key,[0-9a-f]+}/{name}",
    log:
        "logs/stiri/inputs/{key}-{name}.log",
    # A cluster's nodes often have no internet.
    localrule: True
    conda:
        "../envs/stiri.yaml"
    resources:
        mem_mb=request_memory(500),
        runtime=request_minutes(24 * 60),
    params:
        # No `source`: a download's bytes do not depend on the code that fetched them.
        location=lambda wildcards: INPUTS.sources[
            f"work/stiri/inputs/{wildcards.key}/{wildcards.name}"
        ],
        cache=CONFIG.get("download_cache"),
    message:
        "fetching {wildcards.name}"
    script:
        "../scripts/fetch_file.py"


rule fetch:
    """Download every input and stop there."""
    input:
        list(INPUTS.sources),

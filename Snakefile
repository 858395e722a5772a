# stiri: stationarity and time reversibility of DNA substitution along an alignment.
#
#   snakemake --cores 2                             config/config.yaml: a simulated example
#   snakemake --cores 2 --configfile config.yaml    your own data (docs/config.md)
#   snakemake --cores 2 --config preset=apes        a preset of config/

from snakemake.utils import min_version

min_version("9.27")


include: "rules/common.smk"
include: "rules/ownership.smk"
include: "rules/fetch.smk"
include: "rules/simulate.smk"
include: "rules/tile.smk"
include: "rules/fit.smk"
include: "rules/ancestors.smk"
include: "rules/summarise.smk"
include: "rules/report.smk"
include: "rules/publish.smk"
include: "rules/validate.smk"


rule all:
    default_target: True
    input:
        rules.tables.input,
        rules.publish_report.output,


align_memory_per_cpu()


onsuccess:
    print_results()


onerror:
    print_failures()

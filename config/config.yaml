# The built-in example: three small SIMULATED genomes. The first has realistic rates, and shows the
# default model. The other two follow the paper's models, and give its figures and table.
datasets:
  - name: primate
    simulate:
      scenario: primate
      chromosomes: {chr1: 7.6Mb, chr2: 5.1Mb}  # usable columns
    tree: ((human,chimp),rhesus)
    reference: human
    tile_size: 1Mb

  - name: fly
    simulate:
      scenario: fly
      chromosomes: {chr2: 1.61Mb, chr3: 1.42Mb}  # 60 whole tiles
    tree: ((simulans,sechellia),melanogaster)
    reference: melanogaster
    model: rcs
    tile_size: 50kb
    compare_models: true

  - name: human
    simulate:
      scenario: human
      chromosomes: {chr1: 7.2Mb, chr2: 5.1Mb}  # 12 whole tiles
    tree: ((human,chimp),rhesus)
    reference: human
    model: rcs+cpg
    tile_size: 1Mb

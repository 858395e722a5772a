# A config of version 0.1, with simulated genomes. The tables beside it are its results.
seed: 3
datasets:
  - name: human
    simulate: {scenario: human, chromosomes: {chr1: 3.1Mb, "01": 2Mb}}
    tree: ((human,chimp),rhesus)
    model: rcs+cpg
    tile_size: 1Mb
    cross_check: 0
  - name: fly
    simulate: {scenario: fly, chromosomes: {chr2: 620kb}}
    tree: ((simulans,sechellia),melanogaster)
    reference: melanogaster
    model: rcs
    site_rates: gamma
    tile_size: 200kb
    compare_models: true
    cross_check: 1

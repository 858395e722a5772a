# A config of version 0.2, with simulated genomes. The tables beside it are its results.
seed: 3
datasets:
  - name: primate
    simulate: {scenario: primate, chromosomes: {chr1: 1.2Mb, "01": 600kb}}
    tree: auto
    species: human, chimp, rhesus
    outgroup: rhesus
    focal: chimp
    reference: human
    tile_size: 600kb
    gap_margin: 1
    classes:
      first: {chromosomes: chr1}
  - name: fly
    simulate: {scenario: fly, chromosomes: {chr2: 620kb}}
    tree: ((simulans,sechellia),melanogaster)
    reference: melanogaster
    model: rcs
    tile_size: 200kb
    compare_models: true
    cross_check: 1

# Edit this file, then:  stiri run
# Paths are relative to the directory in which you run. `stiri inspect FILE` lists a file's species.
seed: 1

datasets:
  - name: my_genomes               # results go to results/my_genomes/
    alignment: [chr*.maf.gz]       # MAF, EMF or aligned FASTA: paths, globs or URLs
    tree: ((A,B),C)                # rooted Newick with the alignment's species, or a file of it
    reference: A                   # the species whose coordinates the masks and results use
    mask: [genes.gtf.gz]           # coding sequence to leave out: GTF, GFF3, BED or genePred

    # Optional. Where a key has a default, it is the value shown.
    # tile_size: auto              # or usable columns per tile; the paper took 50kb and 1Mb
    # species_aliases: names.tsv   # a tree's label and the alignment's name on each line
    # focal: A                     # the branch that the figures show; by default the first leaf
    # model: context               # or the paper's: rcs+cpg, jc69, k80, hky85, gtr, rcs, general
    # method: fast                 # or paper: Powell, and MCML for rcs+cpg
    # site_rates: gamma            # or uniform: one rate for all sites
    # compare_models: false        # true adds the six models of the paper's Table 1
    # cross_check: 0               # tiles to fit by both methods; 2 under the paper's models
    # tile_by: columns             # or reference: windows of tile_size on the reference
    # chromosomes: [chr1, chr2]    # only these
    # exclude: [repeats.bed]       # further regions to leave out
    # include: [introns.bed]       # only these regions
    # drop_soft_masked: false      # true leaves out lower-case bases
    # gap_margin: 0                # columns to leave out on each side of a gap
    # covariates: {recombination: rates.bedGraph}
    # reconstruct: [A]             # branches whose ancestor and substitutions to write
    # variants: snps.vcf.gz        # SNPs of the reference to polarise

    # To let the data choose the tree, write `tree: auto` and:
    # species: [A, B, C, D]
    # outgroup: D

# Real data: human chromosome 22 (GRCh37) with chimpanzee and orangutan, from Ensembl Compara.
#
#   sudo apt-get install maffilter-examples
#   stiri run --preset apes
#
# The package holds no gene set, so coding sequence (2.5% of the columns) stays in. To mask it, add
# any GRCh37 annotation:  --config mask=genes.gtf.gz
tree: ((Hsap,Ptro),Ppyg)
reference: Hsap
tile_size: 1Mb

datasets:
  - name: apes
    alignment: /usr/share/doc/maffilter/examples/Gorilla/*.maf.gz
    origin: Debian's and Ubuntu's package maffilter-examples (apt-get install maffilter-examples)

  # The same columns under the paper's model, for comparison.
  - name: apes-paper
    alignment: /usr/share/doc/maffilter/examples/Gorilla/*.maf.gz
    model: rcs+cpg

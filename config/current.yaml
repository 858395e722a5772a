# The paper's two analyses on today's assemblies, with stiri's defaults: the context model, with rates
# that vary among sites. docs/paper.md gives the sizes, and says which addresses are unconfirmed.
# This preset has not been run on the real genomes.
datasets:
  - name: fly
    alignment: https://hgdownload.soe.ucsc.edu/goldenPath/dm6/multiz124way/maf/{chr}.maf.gz
    chromosomes: [chr2L, chr2R, chr3L, chr3R, chr4, chrX]
    mask: https://hgdownload.soe.ucsc.edu/goldenPath/dm6/bigZips/genes/dm6.ncbiRefSeq.gtf.gz
    tree: ((droSim2,droSec1),dm6)
    reference: dm6
    focal: droSim2
    tile_size: 50kb
    compare_models: true

  - name: human
    alignment: https://hgdownload.soe.ucsc.edu/goldenPath/hg38/multiz30way/maf/{chr}.maf.gz
    chromosomes: [chr1, chr2, chr3, chr4, chr5, chr6, chr7, chr8, chr9, chr10, chr11, chr12,
                  chr13, chr14, chr15, chr16, chr17, chr18, chr19, chr20, chr21, chr22, chrX]
    mask: https://hgdownload.soe.ucsc.edu/goldenPath/hg38/bigZips/genes/hg38.ncbiRefSeq.gtf.gz
    tree: ((hg38,panTro5),rheMac8)
    reference: hg38
    focal: hg38
    tile_size: 1Mb

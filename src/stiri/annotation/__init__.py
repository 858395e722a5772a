"""Region files, genes, chromosome names, masks, covariates and site classes."""

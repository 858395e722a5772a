usage:
  mandatory-flags:
    desc: >-
      The rules call the Python package in this repository, so install it beside Snakemake first
      (`pip install .` in a clone). As shipped, config/config.yaml runs a simulated example.
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true

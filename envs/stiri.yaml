# The libraries that jobs use under `--sdm conda`. They take stiri itself from the installation that
# started the run. The libraries come through pip, because conda-forge has no numba for Python 3.15.
channels:
  - conda-forge
dependencies:
  - python 3.15.*
  - pip
  - pip:
      - biopython >=1.89
      - cachetools >=8.0
      - click >=8.5
      - figwig >=0.3.2
      - isal >=1.9
      - jinja2 >=3.1
      - markupsafe >=3.0
      - matplotlib >=3.11
      - numba >=0.68
      - numpy >=2.5
      - pandas >=3.1
      - platformdirs >=4.16
      - pysam >=0.24
      - pyyaml >=6.0
      - requests >=2.34
      - scipy >=1.18
      - threadpoolctl >=3.8
      - tqdm >=4.70
      - urllib3 >=2.8
      - xopen >=2.1

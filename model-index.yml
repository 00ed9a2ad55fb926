Import:
- configs/baselines/metafile.yml
- configs/pops/metafile.yml
- configs/pops_plus/metafile.yml

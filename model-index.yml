Import:
- configs/pops/metafile.yml
- configs/pops_plus/metafile.yml

Import:
- configs/pops_plus/metafile.yml

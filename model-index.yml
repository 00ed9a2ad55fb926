Import:
- configs/baselines/metafile.yml
- configs/daps/metafile.yml
- configs/embedder/metafile.yml
- configs/pops/metafile.yml
- configs/pops_plus/metafile.yml
- configs/seqnet/metafile.yml

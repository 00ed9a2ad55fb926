Collections:
- {Name: embedder, README: configs/embedder/README.md}
Models:
- Name: embedder_r18_market1501
  In Collection: embedder
  Results:
  - Task: Person Re-Identification
    Dataset: Market-1501
    Steps: full
    Seeds: 1
    Metrics: {mAP: 62.0, Top-1: 81.8}
  - Task: Person Re-Identification
    Dataset: mean
    Steps: full
    Seeds: 1
    Metrics: {mAP: 62.0, Top-1: 81.8}
  Config: configs/embedder/embedder_r18_market1501.py

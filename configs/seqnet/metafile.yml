Collections:
- {Name: seqnet, README: configs/seqnet/README.md}
Models:
- Name: seqnet_r18_minibench-mall
  In Collection: seqnet
  Results:
  - Task: Person Search
    Dataset: mall
    Steps: full
    Seeds: 1
    Metrics: {mAP: 29.0, Top-1: 42.6, Det. AP: 67.9}
  - Task: Person Search
    Dataset: mean
    Steps: full
    Seeds: 1
    Metrics: {mAP: 29.0, Top-1: 42.6, Det. AP: 67.9}
  Config: configs/seqnet/seqnet_r18_minibench-mall.py
- Name: seqnet_r18_minibench-street
  In Collection: seqnet
  Results:
  - Task: Person Search
    Dataset: street
    Steps: full
    Seeds: 1
    Metrics: {mAP: 37.6, Top-1: 42.1, Det. AP: 82.5}
  - Task: Person Search
    Dataset: mean
    Steps: full
    Seeds: 1
    Metrics: {mAP: 37.6, Top-1: 42.1, Det. AP: 82.5}
  Config: configs/seqnet/seqnet_r18_minibench-street.py

Collections:
- {Name: daps, README: configs/daps/README.md}
Models:
- Name: daps_r18_minibench-mall
  In Collection: daps
  Results:
  - Task: Person Search
    Dataset: mall
    Steps: full
    Seeds: 1
    Metrics: {mAP: 10.7, Top-1: 18.5, Det. AP: 20.3}
  - Task: Person Search
    Dataset: mean
    Steps: full
    Seeds: 1
    Metrics: {mAP: 10.7, Top-1: 18.5, Det. AP: 20.3}
  Config: configs/daps/daps_r18_minibench-mall.py
- Name: source-only_r18_minibench-mall
  In Collection: daps
  Results:
  - Task: Person Search
    Dataset: mall
    Steps: full
    Seeds: 1
    Metrics: {mAP: 7.9, Top-1: 11.1, Det. AP: 11.3}
  - Task: Person Search
    Dataset: mean
    Steps: full
    Seeds: 1
    Metrics: {mAP: 7.9, Top-1: 11.1, Det. AP: 11.3}
  Config: configs/daps/source-only_r18_minibench-mall.py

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
- Name: daps_r18_minibench-street
  In Collection: daps
  Results:
  - Task: Person Search
    Dataset: street
    Steps: full
    Seeds: 1
    Metrics: {mAP: 24.7, Top-1: 28.9, Det. AP: 65.5}
  - Task: Person Search
    Dataset: mean
    Steps: full
    Seeds: 1
    Metrics: {mAP: 24.7, Top-1: 28.9, Det. AP: 65.5}
  Config: configs/daps/daps_r18_minibench-street.py
- Name: source-only_r18_minibench-street
  In Collection: daps
  Results:
  - Task: Person Search
    Dataset: street
    Steps: full
    Seeds: 1
    Metrics: {mAP: 12.3, Top-1: 31.6, Det. AP: 26.6}
  - Task: Person Search
    Dataset: mean
    Steps: full
    Seeds: 1
    Metrics: {mAP: 12.3, Top-1: 31.6, Det. AP: 26.6}
  Config: configs/daps/source-only_r18_minibench-street.py

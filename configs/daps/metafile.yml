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
- Name: daps-dam-dc-hm_r18_minibench-mall
  In Collection: daps
  Results:
  - Task: Person Search
    Dataset: mall
    Steps: full
    Seeds: 1
    Metrics: {mAP: 10.7, Top-1: 20.4, Det. AP: 16.8}
  - Task: Person Search
    Dataset: mean
    Steps: full
    Seeds: 1
    Metrics: {mAP: 10.7, Top-1: 20.4, Det. AP: 16.8}
  Config: configs/daps/daps-dam-dc-hm_r18_minibench-mall.py
- Name: daps-dam-dc_r18_minibench-mall
  In Collection: daps
  Results:
  - Task: Person Search
    Dataset: mall
    Steps: full
    Seeds: 1
    Metrics: {mAP: 9.6, Top-1: 18.5, Det. AP: 12.0}
  - Task: Person Search
    Dataset: mean
    Steps: full
    Seeds: 1
    Metrics: {mAP: 9.6, Top-1: 18.5, Det. AP: 12.0}
  Config: configs/daps/daps-dam-dc_r18_minibench-mall.py
- Name: daps-dam_r18_minibench-mall
  In Collection: daps
  Results:
  - Task: Person Search
    Dataset: mall
    Steps: full
    Seeds: 1
    Metrics: {mAP: 11.6, Top-1: 18.5, Det. AP: 16.6}
  - Task: Person Search
    Dataset: mean
    Steps: full
    Seeds: 1
    Metrics: {mAP: 11.6, Top-1: 18.5, Det. AP: 16.6}
  Config: configs/daps/daps-dam_r18_minibench-mall.py
- Name: daps-dc_r18_minibench-mall
  In Collection: daps
  Results:
  - Task: Person Search
    Dataset: mall
    Steps: full
    Seeds: 1
    Metrics: {mAP: 9.5, Top-1: 22.2, Det. AP: 14.1}
  - Task: Person Search
    Dataset: mean
    Steps: full
    Seeds: 1
    Metrics: {mAP: 9.5, Top-1: 22.2, Det. AP: 14.1}
  Config: configs/daps/daps-dc_r18_minibench-mall.py

Collections:
- {Name: pops_plus, README: configs/pops_plus/README.md}
Models:
- Name: pops-plus_swin-t_minibench
  In Collection: pops_plus
  Results:
  - Task: Person Search
    Dataset: campus
    Steps: 30
    Seeds: 3
    Metrics: {mAP: 46.8, Top-1: 65.7, Det. AP: 52.9, Forgetting: 0.0, Routing: 100.0,
      mAP deviation: 7.9}
  - Task: Person Search
    Dataset: mall
    Steps: 30
    Seeds: 3
    Metrics: {mAP: 49.4, Top-1: 63.0, Det. AP: 74.5, Forgetting: 0.0, Routing: 100.0,
      mAP deviation: 0.9}
  - Task: Person Search
    Dataset: street
    Steps: 30
    Seeds: 3
    Metrics: {mAP: 58.9, Top-1: 74.6, Det. AP: 79.3, Routing: 100.0, mAP deviation: 1.6}
  - Task: Person Search
    Dataset: mean
    Steps: 30
    Seeds: 3
    Metrics: {mAP: 51.7, Top-1: 67.7, Det. AP: 68.9, Forgetting: 0.0, Routing: 100.0,
      mAP deviation: 3.4}
  Config: configs/pops_plus/pops-plus_swin-t_minibench.py

Collections:
- {Name: pops, README: configs/pops/README.md}
Models:
- Name: pops_swin-t_minibench
  In Collection: pops
  Results:
  - Task: Person Search
    Dataset: campus
    Steps: 30
    Seeds: 3
    Metrics: {mAP: 25.9, Top-1: 36.8, Det. AP: 66.7, Forgetting: 0.0, Routing: 100.0,
      mAP deviation: 0.3}
  - Task: Person Search
    Dataset: mall
    Steps: 30
    Seeds: 3
    Metrics: {mAP: 29.7, Top-1: 41.4, Det. AP: 72.9, Forgetting: 0.0, Routing: 100.0,
      mAP deviation: 0.6}
  - Task: Person Search
    Dataset: street
    Steps: 30
    Seeds: 3
    Metrics: {mAP: 30.1, Top-1: 49.1, Det. AP: 77.4, Routing: 100.0, mAP deviation: 2.3}
  - Task: Person Search
    Dataset: mean
    Steps: 30
    Seeds: 3
    Metrics: {mAP: 28.6, Top-1: 42.4, Det. AP: 72.3, Forgetting: 0.0, Routing: 100.0,
      mAP deviation: 1.0}
  Config: configs/pops/pops_swin-t_minibench.py
- Name: pops-attention_swin-t_minibench
  In Collection: pops
  Results:
  - Task: Person Search
    Dataset: campus
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 0.0, Top-1: 0.0, Det. AP: 0.0, Forgetting: 0.0, Routing: 100.0}
  - Task: Person Search
    Dataset: mall
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 26.3, Top-1: 38.9, Det. AP: 65.3, Forgetting: 0.0, Routing: 100.0}
  - Task: Person Search
    Dataset: street
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 16.3, Top-1: 26.3, Det. AP: 45.9, Routing: 100.0}
  - Task: Person Search
    Dataset: mean
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 14.2, Top-1: 21.7, Det. AP: 37.1, Forgetting: 0.0, Routing: 100.0}
  Config: configs/pops/pops-attention_swin-t_minibench.py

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
    Metrics: {mAP: 25.9, Top-1: 36.7, Det. AP: 68.4, Forgetting: 0.0, Routing: 100.0}
  - Task: Person Search
    Dataset: mall
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 27.8, Top-1: 37.0, Det. AP: 73.5, Forgetting: 0.0, Routing: 100.0}
  - Task: Person Search
    Dataset: street
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 26.0, Top-1: 44.7, Det. AP: 78.1, Routing: 100.0}
  - Task: Person Search
    Dataset: mean
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 26.5, Top-1: 39.5, Det. AP: 73.3, Forgetting: 0.0, Routing: 100.0}
  Config: configs/pops/pops-attention_swin-t_minibench.py

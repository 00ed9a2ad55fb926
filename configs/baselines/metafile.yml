Collections:
- {Name: baselines, README: configs/baselines/README.md}
Models:
- Name: coda-p_swin-t_minibench
  In Collection: baselines
  Results:
  - Task: Person Search
    Dataset: campus
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 12.6, Top-1: 20.7, Det. AP: 57.8, Forgetting: -12.6}
  - Task: Person Search
    Dataset: mall
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 17.3, Top-1: 31.5, Det. AP: 64.0, Forgetting: 6.5}
  - Task: Person Search
    Dataset: street
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 16.6, Top-1: 42.1, Det. AP: 75.6}
  - Task: Person Search
    Dataset: mean
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 15.5, Top-1: 31.4, Det. AP: 65.8, Forgetting: -3.0}
  Config: configs/baselines/coda-p_swin-t_minibench.py
- Name: dualprompt_swin-t_minibench
  In Collection: baselines
  Results:
  - Task: Person Search
    Dataset: campus
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 26.8, Top-1: 40.1, Det. AP: 64.1, Forgetting: -0.6}
  - Task: Person Search
    Dataset: mall
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 29.7, Top-1: 44.4, Det. AP: 71.3, Forgetting: 1.6}
  - Task: Person Search
    Dataset: street
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 29.6, Top-1: 55.3, Det. AP: 74.0}
  - Task: Person Search
    Dataset: mean
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 28.7, Top-1: 46.6, Det. AP: 69.8, Forgetting: 0.5}
  Config: configs/baselines/dualprompt_swin-t_minibench.py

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
    Metrics: {mAP: 27.3, Top-1: 38.4, Det. AP: 71.3, Forgetting: 0.1}
  - Task: Person Search
    Dataset: mall
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 29.7, Top-1: 40.7, Det. AP: 73.5, Forgetting: -0.9}
  - Task: Person Search
    Dataset: street
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 25.5, Top-1: 42.1, Det. AP: 75.7}
  - Task: Person Search
    Dataset: mean
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 27.5, Top-1: 40.4, Det. AP: 73.5, Forgetting: -0.4}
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
- Name: ft-seq_swin-t_minibench
  In Collection: baselines
  Results:
  - Task: Person Search
    Dataset: campus
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 26.0, Top-1: 35.4, Det. AP: 75.2, Forgetting: 0.4}
  - Task: Person Search
    Dataset: mall
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 30.2, Top-1: 44.4, Det. AP: 72.4, Forgetting: -1.1}
  - Task: Person Search
    Dataset: street
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 27.0, Top-1: 44.7, Det. AP: 73.7}
  - Task: Person Search
    Dataset: mean
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 27.8, Top-1: 41.5, Det. AP: 73.8, Forgetting: -0.3}
  Config: configs/baselines/ft-seq_swin-t_minibench.py
- Name: joint_swin-t_minibench
  In Collection: baselines
  Results:
  - Task: Person Search
    Dataset: campus
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 31.1, Top-1: 43.0, Det. AP: 73.9}
  - Task: Person Search
    Dataset: mall
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 30.5, Top-1: 42.6, Det. AP: 72.7}
  - Task: Person Search
    Dataset: street
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 26.9, Top-1: 55.3, Det. AP: 67.6}
  - Task: Person Search
    Dataset: mean
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 29.5, Top-1: 47.0, Det. AP: 71.4}
  Config: configs/baselines/joint_swin-t_minibench.py
- Name: l2p_swin-t_minibench
  In Collection: baselines
  Results:
  - Task: Person Search
    Dataset: campus
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 27.0, Top-1: 39.7, Det. AP: 77.0, Forgetting: -0.8}
  - Task: Person Search
    Dataset: mall
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 30.7, Top-1: 50.0, Det. AP: 72.6, Forgetting: -0.9}
  - Task: Person Search
    Dataset: street
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 31.2, Top-1: 52.6, Det. AP: 75.4}
  - Task: Person Search
    Dataset: mean
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 29.6, Top-1: 47.4, Det. AP: 75.0, Forgetting: -0.8}
  Config: configs/baselines/l2p_swin-t_minibench.py
- Name: s-prompts_swin-t_minibench
  In Collection: baselines
  Results:
  - Task: Person Search
    Dataset: campus
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 27.5, Top-1: 40.5, Det. AP: 69.5, Forgetting: 0.0, Routing: 100.0}
  - Task: Person Search
    Dataset: mall
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 29.9, Top-1: 44.4, Det. AP: 72.2, Forgetting: 0.0, Routing: 100.0}
  - Task: Person Search
    Dataset: street
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 28.8, Top-1: 52.6, Det. AP: 79.1, Routing: 100.0}
  - Task: Person Search
    Dataset: mean
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 28.7, Top-1: 45.9, Det. AP: 73.6, Forgetting: 0.0, Routing: 100.0}
  Config: configs/baselines/s-prompts_swin-t_minibench.py
- Name: seqnet-seq_swin-t_minibench
  In Collection: baselines
  Results:
  - Task: Person Search
    Dataset: campus
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 17.2, Top-1: 24.9, Det. AP: 55.2, Forgetting: -3.7}
  - Task: Person Search
    Dataset: mall
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 27.6, Top-1: 46.3, Det. AP: 62.9, Forgetting: -7.1}
  - Task: Person Search
    Dataset: street
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 29.2, Top-1: 44.7, Det. AP: 63.2}
  - Task: Person Search
    Dataset: mean
    Steps: 30
    Seeds: 1
    Metrics: {mAP: 24.7, Top-1: 38.6, Det. AP: 60.4, Forgetting: -5.4}
  Config: configs/baselines/seqnet-seq_swin-t_minibench.py

"""The table that ends a continual run."""

import numpy as np

from mmpops.files import Record
from mmpops.tables import markdown_table, percent

FORMAT_VERSION = 1

COLUMNS = {
    'mAP': 'mAP',
    'top1': 'Top-1',
    'det_AP': 'Det. AP',
    'det_recall': 'Det. recall',
    'coco_AP': 'COCO AP',
    'coco_AP_forgetting': 'Forgetting, COCO AP',
    'mAP_forgetting': 'Forgetting, mAP',
    'top1_forgetting': 'Forgetting, top-1',
    'routing_accuracy': 'Routing',
    'mAP_domain_given': 'mAP, domain given',
    'mAP_no_prompts': 'mAP, no prompts',
}

Scores = dict[str, float]


def summarize(
    final: dict[str, Scores], when_learned: dict[str, Scores], weights: dict[str, float]
) -> Record:
    """Add forgetting and the averages to the scores of each domain.

    Args:
        final: After the last domain.
        when_learned: Straight after each earlier domain was learned.
        weights: Each domain's gallery size.
    """
    domains = {name: dict(scores) for name, scores in final.items()}
    for name, before in when_learned.items():
        for key in ('mAP', 'top1', 'det_AP', 'det_recall', 'coco_AP'):
            if key in before:
                domains[name][f'{key}_forgetting'] = before[key] - final[name][key]

    def average(weight_of: dict[str, float]) -> Scores:
        averages = {}
        for key in dict.fromkeys(key for scores in domains.values() for key in scores):
            pairs = [(s[key], weight_of[name]) for name, s in domains.items() if key in s]
            values, shares = zip(*pairs)
            averages[key] = float(np.average(values, weights=shares))
        return averages

    return dict(
        format_version=FORMAT_VERSION,
        domains=domains,
        mean=average(dict.fromkeys(domains, 1)),
        weighted=average(weights),
        weights=weights,
    )


def to_markdown(report: Record) -> str:
    """The table of a report, in percent."""
    rows = [*report['domains'].items(), ('Mean', report['mean'])]
    rows.append(('Weighted by gallery', report['weighted']))
    keys = [key for key in COLUMNS if key in report['mean']]
    return markdown_table(
        ['Domain', *map(COLUMNS.__getitem__, keys)],
        ([name, *(percent(scores.get(key)) for key in keys)] for name, scores in rows),
    )

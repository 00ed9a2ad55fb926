# Mall and street, with their training labels hidden.
_base_ = 'pops-plus_swin-t_minibench.py'

domain_order = ['mall', 'street']
domain_defaults = dict(labelled=False)

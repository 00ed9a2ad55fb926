_base_ = 'seqnet_r50_cuhk-sysu.py'

domains = [dict(name='prw', data='PRW', queue_size=500, epochs=18)]

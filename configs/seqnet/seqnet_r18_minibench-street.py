_base_ = 'seqnet_r18_minibench-mall.py'

domains = [dict(name='street', data='street', test_scale=(480, 360))]

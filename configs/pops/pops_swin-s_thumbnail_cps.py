_base_ = 'pops_swin-s_cps.py'

# The router sees a thumbnail, so it neither costs a second pass nor sees the dataset's size.
model = dict(scene_encoder=dict(thumbnail=224))
testing = dict(resize_first=False, one_space=False)

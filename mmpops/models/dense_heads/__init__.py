from mmpops.models.dense_heads.rpn_head import FastRPNHead

__all__ = ['FastRPNHead']

"""Pretrained encoders such as BERT and RoBERTa: the network in Flax, their files, and their word pieces.

May import `text` and `io`.
"""

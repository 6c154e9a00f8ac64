"""Training runs and sweeps: configs, workdirs, checkpoints, metrics and tables of results.

May import every folder but `cli`.
"""

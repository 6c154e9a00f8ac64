"""The paper's JSC: a beam of candidate segmentations, a ranker, and a classifier that votes."""

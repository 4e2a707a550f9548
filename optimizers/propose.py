from manyways.optimizers.proposers.plain import MOST_BASELINE_SAMPLES as MOST_BASELINE_SAMPLES  # alias

version: 1
about: >-
  The experiments of Format-Adapter (Wang et al.). The paper's own figures come from Llama 3.1 8B and 70B and
  GPT-4o, and its Hard subsets were not published, so these results do not reproduce its numbers.

data:
  - {source: gsm8k, hard: 256}
  - source: math500
    methods: [self-consistency, tree-of-thought, dtv, clsp, multipot, format-adapter]
  - {source: arc-challenge, hard: 256}
  - gpqa
  - source: wikitq
    methods: [flextaf, format-adapter]
    analyses: [tokens, seeds]

methods: [self-consistency, tree-of-thought, dtv, format-adapter]

# The paper's models wrote 14 to 43 formats for a task. Self-Consistency gets a sample for each.
settings:
  formats: 15
method_settings:
  self-consistency: {samples: 15}
seeds: 5
repeats: 4

analyses:
  - ablations
  - equation-5
  - gain-by-category
  - gain-by-format-count
  - selection-ratio
  - distinct-answers
  - score-quality
  - tokens
  # These need new calls.
  - no-rewrite
  - repeated-sampling
  - seeds

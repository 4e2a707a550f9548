version: 1
name: every-key
about: A study that uses every key of its version.
data:
  - questions.jsonl
  - source: gsm8k:test
    limit: 4
    dev: gsm8k:train
    dev_limit: 3
    hard: 2
    task: Solve the word problem.
    answer_type: number
    methods: [auto, self-consistency]
    analyses: [tokens]
methods: [self-consistency, format-adapter]
analyses: [ablations, seeds, repeated-sampling]
settings: {formats: 3}
method_settings:
  self-consistency: {samples: 4}
equal_tokens: true
seeds: 2
repeats: 3

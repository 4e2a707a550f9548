version: 1
name: sums
data:
- source: sums.jsonl
  dev: dev.jsonl
methods:
- auto
- self-consistency
analyses:
- tokens
settings:
  formats: 2
  max_depth: 0
  samples: 2
  trials: 3

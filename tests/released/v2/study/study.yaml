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
equal_tokens: true
settings:
  formats: 1
  max_depth: 0
  samples: 1
  trials: 3

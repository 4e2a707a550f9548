version: 1
about: >-
  Does auto beat chain of thought, and Self-Consistency at equal tokens? Every method is set up on questions
  from GSM8K's training split and scored on its test split. With 100 questions, only a gain of about 10 points
  shows. The papers' own figures come from far larger models and are not reproduced here.

data:
  - {source: "gsm8k:test", limit: 100, dev: "gsm8k:train", dev_limit: 50}

methods: [auto, self-consistency, auto-evolve, format-adapter]
equal_tokens: true

settings:
  formats: 5
  max_depth: 2

analyses:
  - tokens
  - calls-against-accuracy
  - ablations
  - equation-5
  - selection-ratio
  - score-quality
  # These buy the cells that no method asked for.
  - gain-by-format-count
  - gain-by-category
  - distinct-answers
  - refine-depth

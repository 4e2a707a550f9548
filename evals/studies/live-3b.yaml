version: 1
about: >-
  Does auto match five samples of Self-Consistency for no more than the tokens of one chain of thought, and does it
  beat Self-Consistency at equal tokens? The second needs a paired interval above zero, pooled over both tasks. It is
  meant for smollm3 with seed 0, is fitted once, and ends at 800,000 tokens of prompts and replies. The papers' own
  figures come from far larger models and are not reproduced here.

# The questions are the first of each split.
data:
  - {source: "arc-challenge:test", limit: 150, dev: "arc-challenge:validation", dev_limit: 32}
  - {source: "gsm8k:test", limit: 150, dev: "gsm8k:train", dev_limit: 32}

# Chain of thought and five samples take about two thirds of the tokens. What auto leaves pays for neither the
# papers' methods nor DSPy's optimizers.
methods: [auto, self-consistency]
equal_tokens: true

# This is the breadth that auto takes by itself under so tight a cap. It is fixed here so that a resumed run, which
# has less left to spend, proposes the same ways. Every other setting is the default.
settings:
  formats: 2
  max_depth: 0

analyses:
  - tokens
  - calls-against-accuracy

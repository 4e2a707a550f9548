version: 1
about: >-
  Does auto match five samples of Self-Consistency for no more than the tokens of one chain of thought, and does it
  beat Self-Consistency at equal tokens? The second needs a paired interval above zero, pooled over both tasks. It is
  meant for smollm3 with seed 0 and the default settings, is fitted once, and ends at 800,000 tokens of prompts and
  replies. The papers' own figures come from far larger models and are not reproduced here.

# The questions are the first of each split. GSM8K was planned at 150, like ARC. The methods together take about 4,100
# tokens on each of its dev questions, so what the two fits and ARC leave of the 800,000 pays for 75.
data:
  - {source: "arc-challenge:test", limit: 150, dev: "arc-challenge:validation", dev_limit: 28}
  - {source: "gsm8k:test", limit: 75, dev: "gsm8k:train", dev_limit: 28}

# Format-set size and refine depth are compared on the dev tables, by `manyways tune`. No tokens are left to run the
# papers' methods or DSPy's optimizers on the test questions.
methods: [auto, self-consistency]
equal_tokens: true

analyses:
  - tokens
  - calls-against-accuracy

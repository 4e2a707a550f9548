version: 1
about: >-
  The experiments of Auto-Evolve, on BIG-Bench Hard. The paper's own figures come from Claude 2.0, Claude 3
  Sonnet, Mistral Large, GPT-4 and Llama 3.1, so these results do not reproduce its numbers.

data:
  - bbh

# The last two baselines are those of the paper's figure of calls against accuracy.
methods: [direct, self-discover, auto-evolve, plan-and-solve, self-consistency]

# The paper refines four or five times, samples ten times, and runs everything three times.
settings:
  max_depth: 4
method_settings:
  self-consistency: {samples: 10}
seeds: 3

analyses:
  - bbh-tasks
  - bbh-categories
  - calls-against-accuracy
  # These need new calls.
  - refine-depth
  - teacher-on-student
  - seeds

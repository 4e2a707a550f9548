version: 1
name: peers
about: >-
  On two label tasks, does auto reach the accuracy of the best of KNNFewShot, MIPROv2 and GEPA for half its tokens a
  question, and does it add anything to its classifier? On GSM8K, what do format-set size and refine depth buy on
  unseen questions? It is meant for smollm3 with seed 0 and the default settings, and each method is fitted once.
  That model is also the teacher, so MIPROv2 and GEPA reflect with a far smaller model than their authors use.

# Run it in a folder that holds tweet_emotion/, banking77/ and gsm8k/, with `--data-dir .`
#
# The sizes come from a pilot on training rows, on two cores. A fit got through about 38 tokens a second on tweets, and
# should get through 100 on Banking77, whose list of labels is cached. The first two parts should take 5.5 and 4 hours.
# To end within 12, the last has 150 test rows in place of 300, and 25 minutes for each fit in place of 40.
data:
  - name: tweet_emotion
    source: tweet_emotion/test.jsonl.gz
    limit: 300
    dev: tweet_emotion/train.jsonl.gz
    dev_limit: 500
    answer_type: label
    max_set_up_tokens: 90000

  # The study live-3b was planned on the first 150. The dev questions are only shown to the teacher.
  - name: gsm8k
    source: "gsm8k:test"
    skip: 150
    limit: 100
    dev: "gsm8k:train"
    dev_limit: 20
    methods: []
    analyses: [size-by-depth]

  # This set was used in development.
  - name: banking77
    source: banking77/test.jsonl.gz
    limit: 150
    dev: banking77/train.jsonl.gz
    dev_limit: 1000
    answer_type: label
    max_set_up_tokens: 150000

# Chain of thought always runs. `direct` is the plain prompt.
methods: [auto, direct, classifier, knn-few-shot, miprov2, gepa]

method_settings:
  format-adapter: {formats: 4}
  auto-evolve: {max_depth: 2}

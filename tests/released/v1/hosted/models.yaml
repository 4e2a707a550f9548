model_list:
- model_name: plain
  litellm_params:
    model: openai/scripted
    api_base: http://models.invalid/v1
    api_key: none
    input_cost_per_token: 1.0e-06
    output_cost_per_token: 2.0e-06
- model_name: thinker
  litellm_params:
    model: openai/gpt-5.4-mini
    api_base: http://models.invalid/v1
    api_key: none
- model_name: claude
  litellm_params:
    model: anthropic/claude-haiku-4-5
    api_base: http://models.invalid
    api_key: none
- model_name: tuned
  litellm_params:
    model: hosted_vllm/qwen3-8b
    api_base: http://models.invalid/v1
    reasoning_effort: low
    seed: 7
    max_tokens: 900
    extra_body:
      top_k: 20

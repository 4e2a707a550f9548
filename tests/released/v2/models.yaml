model_list:
- model_name: plain
  litellm_params:
    model: openai/scripted
    input_cost_per_token: 1.0e-06
    output_cost_per_token: 2.0e-06
    api_base: http://models.invalid/v1
    api_key: none
- model_name: seeded
  litellm_params:
    model: openai/scripted-large
    seed: 7
    input_cost_per_token: 5.0e-06
    output_cost_per_token: 1.0e-05
    api_base: http://models.invalid/v1
    api_key: none
- model_name: thinker
  litellm_params:
    model: openai/gpt-5.4-mini
    input_cost_per_token: 2.0e-06
    output_cost_per_token: 8.0e-06
    api_base: http://models.invalid/v1
    api_key: none

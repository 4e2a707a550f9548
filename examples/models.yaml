# Models for --model, --teacher and --judge, in LiteLLM's format. docs/models.md lists every setting.
#
#   manyways eval cot questions.jsonl --config examples/models.yaml --model gpt
#
# An os.environ/ value is read only when its model is chosen.

model_list:
  - model_name: gpt
    litellm_params:
      model: openai/gpt-5.4-mini
      api_key: os.environ/OPENAI_API_KEY
      rpm: 500 # calls queue to stay within your account's limits
      tpm: 200000
      # service_tier: flex # half price, and slower

  - model_name: claude
    litellm_params:
      model: anthropic/claude-haiku-4-5
      api_key: os.environ/ANTHROPIC_API_KEY
      rpm: 50

  - model_name: ollama
    litellm_params:
      model: ollama_chat/llama3.1
      api_base: http://localhost:11434
      max_parallel_requests: 2

  # Two deployments under one name share the calls. --max-cost needs their prices, in dollars.
  - model_name: vllm
    litellm_params:
      model: hosted_vllm/Qwen/Qwen2.5-7B-Instruct
      api_base: http://localhost:8000/v1
    model_info: &own_price
      input_cost_per_token: 0.00000005
      output_cost_per_token: 0.0000002
  - model_name: vllm
    litellm_params:
      model: hosted_vllm/Qwen/Qwen2.5-7B-Instruct
      api_base: http://localhost:8001/v1
    model_info: *own_price

router_settings:
  timeout: 300
  # Remove the mark to let claude answer while gpt is down. Choosing gpt then needs both keys.
  # fallbacks: [{gpt: [claude]}]

"""From a name and a LiteLLM config to the deployments that serve it."""

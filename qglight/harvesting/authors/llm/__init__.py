"""An LLM as author, on any server that speaks OpenAI's chat protocol."""

# A user config: a local model for easy work, DeepSeek for the rest, and a second
# provider for when DeepSeek has a bad hour. Try it with dsr doctor --config FILE.
provider: deepseek
model: deepseek-flash
providers:
  lab: {type: llamacpp, baseURL: "http://127.0.0.1:8080/v1", maxConcurrent: 2}
models:
  lab/qwen: {efforts: [off, high], context: 32768, maxOutput: 8192, price: {input: 0, cached: 0, output: 0}}
tiers:
  easy:
    provider: lab
    model: qwen
    reasoningEffort: off
    fallback: [{provider: deepseek, model: deepseek-flash, reasoningEffort: low}]
  medium:
    reasoningEffort: high
    fallback: [{provider: anthropic, model: claude-sonnet-5-6}]
  hard:
    reasoningEffort: max
    fallback: [{provider: anthropic, model: claude-opus-5-6, reasoningEffort: high}]

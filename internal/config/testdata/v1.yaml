# A config of format 1, with every key. Every later release must load it: never edit it.
version: 1
provider: deepseek
model: deepseek-flash
providers:
  lab: {type: llamacpp, baseURL: "http://127.0.0.1:8080/v1", apiKeyEnv: LAB_KEY, maxConcurrent: 2, headers: {X-Team: a}}
models:
  lab/qwen: {efforts: [off, high], context: 32768, maxOutput: 8192, price: {input: 1, cached: 0.5, output: 2}}
tiers:
  easy:   {reasoningEffort: low}
  medium: {reasoningEffort: high}
  hard:   {reasoningEffort: max, fallback: [{provider: lab, model: qwen}]}
hardThreshold: 4
easyThreshold: -2
reclassify: every
logFile: /logs/routing.jsonl
scoring: {method: signals, hard: [kernel], easy: [changelog]}
modes: {models: ["*qwen*"]}
mcpServers:
  docs: {command: npx, args: [docs], env: {A: b}, required: true, startTimeout: 10s, callTimeout: 1m}
  web: {url: "http://127.0.0.1:9000/mcp", headers: {X-Team: a}}
tools: {web_search: {policy: on-demand, category: web research, aliases: [browse]}}
skills: {release-notes: {category: writing, aliases: [changelog]}}
sandbox: {enabled: true, allowNetwork: true, allowLoopback: true, allowWrite: [/data], env: [DATABASE_URL]}
limits: {depth: 1, children: 8, maxTurns: 50, timeout: 20m, idleTimeout: 1m, outputTimeout: 2m, retries: 3, maxWait: 30s}

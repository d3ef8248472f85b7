package catalog

import "dsr/tiers"

// builtInDate is the day of the figures below. They are list prices, at peak
// hours where a provider has them, taken from the data of pi-ai (MIT), which
// builds on models.dev (MIT).
const builtInDate = "2026-12-21"

var (
	noEfforts     = []tiers.Effort{}
	lowHighMax    = []tiers.Effort{tiers.Low, tiers.High, tiers.Max}
	offLowHighMax = []tiers.Effort{tiers.Off, tiers.Low, tiers.High, tiers.Max}
	lowToHigh     = []tiers.Effort{tiers.Low, tiers.Mid, tiers.High}
	minimalToHigh = []tiers.Effort{tiers.Minimal, tiers.Low, tiers.Mid, tiers.High}
	lowToMax      = []tiers.Effort{tiers.Low, tiers.Mid, tiers.High, tiers.XHigh, tiers.Max}
	offToXHigh    = []tiers.Effort{tiers.Off, tiers.Low, tiers.Mid, tiers.High, tiers.XHigh}
	offToMax      = []tiers.Effort{tiers.Off, tiers.Low, tiers.Mid, tiers.High, tiers.XHigh, tiers.Max}
	qwenEfforts   = []tiers.Effort{tiers.Off, tiers.Low, tiers.Mid, tiers.XHigh}

	openAILong = LongPrice{Above: 272_000, InputTimes: 2, OutputTimes: 1.5}
	haikuLong  = LongPrice{Above: 100_000, InputTimes: 5, OutputTimes: 5}
)

// aliases pairs a name that a provider still takes with the model that serves it.
var aliases = [][2]string{
	{"deepseek/deepseek-v4-flash", "deepseek/deepseek-flash"},
	{"anthropic/claude-haiku-4-5-20251001", "anthropic/claude-haiku-4-5"},
}

// builtIn gives efforts, context, output limit, and the prices of input, cached
// input, output and cache writes.
var builtIn = []Entry{
	{"deepseek/deepseek-flash", Model{offLowHighMax, 1_048_576, 393_216, &Price{0.30, 0.006, 1.20, 0, nil}}},
	{"deepseek/deepseek-v4-pro", Model{offLowHighMax, 1_048_576, 393_216, &Price{1.32, 0.044, 3.96, 0, nil}}},

	{"openai/gpt-6-luna", Model{offToMax, 1_050_000, 128_000, &Price{0.10, 0.01, 0.50, 0.125, &openAILong}}},
	{"openai/gpt-6-sol", Model{offToMax, 1_050_000, 128_000, &Price{2, 0.20, 10, 2.50, &openAILong}}},
	{"openai/gpt-6.1-terra", Model{offToMax, 1_050_000, 128_000, &Price{1, 0.05, 5, 1.25, &openAILong}}},
	{"openai/gpt-6.1-sol", Model{lowToMax, 1_050_000, 128_000, &Price{2, 0.10, 10, 2.50, &openAILong}}},
	{"openai/gpt-6.2-sol", Model{lowToMax, 1_050_000, 128_000, &Price{2, 0.10, 10, 2.50, &openAILong}}},
	{"openai/gpt-6.3-astra", Model{lowToMax, 1_050_000, 128_000, &Price{8, 0.40, 40, 10, &openAILong}}},
	{"openai/gpt-5.4-mini", Model{offToXHigh, 400_000, 128_000, &Price{0.75, 0.075, 4.50, 0, nil}}},
	{"openai/gpt-5.3-codex", Model{offToXHigh, 400_000, 128_000, &Price{1.75, 0.175, 14, 0, nil}}},
	{"openai/gpt-4.1", Model{noEfforts, 1_047_576, 32_768, &Price{2, 0.50, 8, 0, nil}}},
	{"openai/gpt-4o", Model{noEfforts, 128_000, 16_384, &Price{2.50, 1.25, 10, 0, nil}}},
	{"openai/gpt-4o-mini", Model{noEfforts, 128_000, 16_384, &Price{0.15, 0.075, 0.60, 0, nil}}},

	{"anthropic/claude-haiku-5-5", Model{offToMax, 1_000_000, 128_000, &Price{0.10, 0.01, 0.50, 0.125, &haikuLong}}},
	{"anthropic/claude-sonnet-5-5", Model{lowToMax, 1_000_000, 128_000, &Price{2, 0.10, 10, 2.50, nil}}},
	{"anthropic/claude-sonnet-5-6", Model{lowToMax, 1_000_000, 128_000, &Price{2, 0.10, 10, 2.50, nil}}},
	{"anthropic/claude-opus-5-5", Model{lowToMax, 1_000_000, 128_000, &Price{4, 0.20, 20, 5, nil}}},
	{"anthropic/claude-opus-5-6", Model{lowToMax, 1_000_000, 128_000, &Price{4, 0.20, 20, 5, nil}}},
	{"anthropic/claude-fable-5-2", Model{lowToMax, 1_000_000, 128_000, &Price{8, 0.20, 40, 10, nil}}},
	{"anthropic/claude-haiku-4-5", Model{noEfforts, 200_000, 64_000, &Price{1, 0.10, 5, 1.25, nil}}},

	{"gemini/gemini-3.5-flash-lite", Model{minimalToHigh, 1_048_576, 65_536, &Price{0.30, 0.03, 2.50, 0, nil}}},
	{"gemini/gemini-3.8-flash", Model{lowToHigh, 1_048_576, 65_536, &Price{1.50, 0.15, 7.50, 0, nil}}},
	{"gemini/gemini-4-hydrogen", Model{lowToHigh, 1_048_576, 65_536, &Price{1.50, 0.075, 7.50, 0, nil}}},
	{"gemini/gemini-4-neon", Model{lowToHigh, 1_048_576, 65_536, &Price{3, 0.15, 15, 0, nil}}},

	{"openrouter/deepseek/deepseek-v4.1-flash-1214",
		Model{offLowHighMax, 1_048_576, 943_718, &Price{0.034, 0.0165, 0.60, 0, nil}}},
	{"openrouter/anthropic/claude-sonnet-5.6", Model{lowToMax, 1_000_000, 128_000, &Price{2, 0.10, 10, 2.50, nil}}},
	{"openrouter/anthropic/claude-opus-5.6", Model{lowToMax, 1_000_000, 128_000, &Price{4, 0.20, 20, 5, nil}}},

	{"zai/glm-5.3-flash", Model{lowHighMax, 1_000_000, 131_072, &Price{0.15, 0.03, 0.50, 0, nil}}},
	{"zai/glm-5.3", Model{lowHighMax, 1_000_000, 131_072, &Price{1.40, 0.26, 4.40, 0, nil}}},
	{"zai/glm-5.4", Model{lowHighMax, 1_000_000, 131_072, &Price{1.40, 0.26, 4.40, 0, nil}}},

	{"kimi/kimi-k3", Model{lowHighMax, 1_048_576, 1_048_576, &Price{3, 0.30, 15, 0, nil}}},
	{"kimi/kimi-k3.1-pro", Model{lowHighMax, 1_048_576, 1_048_576, &Price{2, 0.20, 10, 0, nil}}},

	{"qwen/qwen3.8-flash", Model{qwenEfforts, 1_000_000, 131_072, nil}},
	{"qwen/qwen3.8-max", Model{qwenEfforts, 1_000_000, 131_072, nil}},
}

package catalog

import "dsr/tiers"

// Preset is the routing that one key gives when nothing else is configured.
type Preset struct {
	KeyEnv, Provider, Model string
	// Tiers holds each tier's route. None names a provider, and one that names
	// no model uses Model.
	Tiers map[tiers.Tier]tiers.Route
}

// Presets lists the presets in the order in which their keys are looked for.
func Presets() []Preset {
	return []Preset{
		preset("deepseek", "", "deepseek-flash", "", tiers.Max),
		preset("openai", "gpt-6-luna", "gpt-6.1-terra", "gpt-6.2-sol", tiers.High),
		preset("anthropic", "claude-haiku-5-5", "claude-sonnet-5-6", "claude-opus-5-6", tiers.High),
		preset("gemini", "gemini-3.5-flash-lite", "gemini-4-hydrogen", "gemini-4-neon", tiers.High),
		preset("openrouter", "", "deepseek/deepseek-v4.1-flash-1214", "", tiers.Max),
		preset("zai", "", "glm-5.3-flash", "glm-5.4", tiers.High),
		preset("kimi", "", "kimi-k3.1-pro", "", tiers.High),
	}
}

func preset(provider, easy, medium, hard string, hardEffort tiers.Effort) Preset {
	d, _ := DialectOf(provider)
	return Preset{KeyEnv: d.KeyEnv, Provider: provider, Model: medium, Tiers: map[tiers.Tier]tiers.Route{
		tiers.Easy:   {Model: easy, Effort: tiers.Low},
		tiers.Medium: {Effort: tiers.High},
		tiers.Hard:   {Model: hard, Effort: hardEffort},
	}}
}

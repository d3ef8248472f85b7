package config

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"dsr/internal/catalog"
	"dsr/internal/proxy"
	"dsr/internal/yamlfile"
)

const (
	// Custom is the name of the provider that DSR_BASE_URL defines.
	Custom = "custom"

	urlVar = "DSR_BASE_URL"
	keyVar = "DSR_API_KEY"
)

// variables pairs each variable with the key that it sets.
var variables = [...][2]string{
	{"DSR_PROVIDER", "provider"},
	{"DSR_MODEL", "model"},
	{"DSR_HARD_THRESHOLD", "hardThreshold"},
	{"DSR_EASY_THRESHOLD", "easyThreshold"},
	{"DSR_RECLASSIFY", "reclassify"},
	{"DSR_LOG_FILE", "logFile"},
	{"DSR_SCORING_METHOD", "scoring.method"},
	{"DSR_SANDBOX", "sandbox.enabled"},
	{"DSR_ALLOW_NETWORK", "sandbox.allowNetwork"},
	{"DSR_ALLOW_LOOPBACK", "sandbox.allowLoopback"},
	{"DSR_DEPTH", "limits.depth"},
	{"DSR_CHILDREN", "limits.children"},
	{"DSR_MAX_TURNS", "limits.maxTurns"},
	{"DSR_TIMEOUT", "limits.timeout"},
	{"DSR_IDLE_TIMEOUT", "limits.idleTimeout"},
	{"DSR_OUTPUT_TIMEOUT", "limits.outputTimeout"},
	{"DSR_RETRIES", "limits.retries"},
	{"DSR_MAX_WAIT", "limits.maxWait"},
}

// getenv ignores the spaces and the carriage return that an env file may leave.
func getenv(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// setting returns a layer of one value, so that variables and flags are
// decoded, checked and traced just as files are.
func setting(from Layer, name, dir, key, value string) layer {
	root := yamlfile.Nest(strings.Split(key, "."), yamlfile.Text(value))
	return layer{from, &yamlfile.File{Name: name, Root: root}, dir}
}

func envLayers(dir string) []layer {
	var layers []layer
	set := func(name, key, value string) {
		if value != "" {
			layers = append(layers, setting(FromEnv, "$"+name, dir, key, value))
		}
	}
	url := getenv(urlVar)
	for _, v := range variables {
		name, key := v[0], v[1]
		if key == "provider" && url != "" {
			set(name, "providers."+Custom+".type", getenv(name))
		} else {
			set(name, key, getenv(name))
		}
	}
	if url != "" {
		set(urlVar, "provider", Custom)
		set(urlVar, "providers."+Custom+".baseURL", url)
		if getenv(keyVar) != "" {
			set(keyVar, "providers."+Custom+".apiKeyEnv", keyVar)
		}
	}
	return layers
}

func (f Flags) layers(dir string) []layer {
	var layers []layer
	if f.Sandbox != "" {
		layers = append(layers, setting(FromFlag, "--sandbox", dir, "sandbox.enabled", f.Sandbox))
	}
	if f.AllowNetwork {
		layers = append(layers, setting(FromFlag, "--allow-network", dir, "sandbox.allowNetwork", "true"))
	}
	if f.AllowRegistries {
		layers = append(layers, setting(FromFlag, "--allow-registries", dir, "sandbox.allowRegistries", "true"))
	}
	if f.AllowLoopback {
		layers = append(layers, setting(FromFlag, "--allow-loopback", dir, "sandbox.allowLoopback", "true"))
	}
	return layers
}

func (f Flags) checkHosts() error {
	if _, err := proxy.ParseHosts(yamlfile.SplitList(f.AllowHosts...)...); err != nil {
		return fmt.Errorf("--allow-host: %w", err)
	}
	return nil
}

// addFlagLists adds to lists, where every other layer would replace them.
func (l *Loaded) addFlagLists() {
	for _, dir := range l.opts.Flags.AllowWrite {
		l.Sandbox.AllowWrite = append(l.Sandbox.AllowWrite, absolute(l.opts.Dir, dir))
		l.derived["sandbox.allowWrite"] = Origin{FromFlag, "--allow-write"}
	}
	if hosts := yamlfile.SplitList(l.opts.Flags.AllowHosts...); len(hosts) > 0 {
		l.Sandbox.AllowHosts = slices.Concat(l.Sandbox.AllowHosts, hosts)
		l.derived["sandbox.allowHosts"] = Origin{FromFlag, "--allow-host"}
	}
	if env := l.opts.Flags.Env; len(env) > 0 {
		l.Sandbox.Env = slices.Concat(l.Sandbox.Env, env)
		l.derived["sandbox.env"] = Origin{FromFlag, "--env"}
	}
}

// keyedPreset returns the preset of the first key that is set, or else the first preset.
func keyedPreset() catalog.Preset {
	presets := catalog.Presets()
	i := slices.IndexFunc(presets, func(p catalog.Preset) bool { return getenv(p.KeyEnv) != "" })
	return presets[max(i, 0)]
}

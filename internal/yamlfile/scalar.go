package yamlfile

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v4"

	"dsr/internal/text"
	"dsr/scoring"
	"dsr/tiers"
)

// decodeScalar goes by the type that is wanted, not the one that YAML guesses:
// an id of 1 or no is text, and an effort of off is no boolean.
func (f *File) decodeScalar(n *Node, v reflect.Value, as field) {
	if n.Kind != yaml.ScalarNode {
		fault := f.Errorf(n, "%s must be a single value, not %s", as.label(), describe(n))
		fault.Hint = `put quotes around text that holds ": " or starts with a bracket`
		if IsMap(n) && len(n.Content) > 0 && IsMap(n.Content[0]) {
			fault.Hint = bracesHint
		}
		return
	}
	value := n.Value
	if n.Tag == "!" && n.Style&^yaml.TaggedStyle == 0 {
		value = "! " + value // YAML would drop the "!" of "! grep TODO", and so turn a check around.
	} else if n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!") || n.Tag == "!" {
		f.Errorf(n, `YAML reads a leading "!" as a tag, and drops it`).Hint = "put quotes around the value"
		return
	}
	if err := setScalar(v, value, as); err != nil {
		f.Errorf(n, "%v", err).Hint = f.Hint(n.Value, choices(v.Type(), as))
	}
}

func setScalar(v reflect.Value, s string, as field) error {
	if u, ok := v.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return u.UnmarshalText([]byte(text.Line(s, 60)))
	}
	options := choices(v.Type(), as)
	if v.Kind() == reflect.String && options == nil {
		v.SetString(s)
		return nil
	}
	word := strings.ToLower(strings.TrimSpace(s))
	var want error
	switch v.Kind() {
	case reflect.String:
		if !slices.Contains(options, word) {
			want = errors.New("one of " + strings.Join(options, ", "))
			break
		}
		v.SetString(word)
	case reflect.Bool:
		yes := slices.Contains([]string{"true", "yes", "y", "on", "1"}, word)
		if !yes && !slices.Contains([]string{"false", "no", "n", "off", "0"}, word) {
			want = errors.New("true or false")
			break
		}
		v.SetBool(yes)
	default:
		want = setNumber(v, word, as.tag.Get("range"))
	}
	if want != nil {
		return fmt.Errorf("%s must be %w, not %q", as.label(), want, text.Line(s, 40))
	}
	return nil
}

// setNumber's error says what the number must be.
func setNumber(v reflect.Value, word, bounds string) error {
	isDuration := v.Type() == reflect.TypeFor[time.Duration]()
	x, err := strconv.ParseFloat(strings.ReplaceAll(word, "_", ""), 64)
	if isDuration {
		var d time.Duration
		d, err = parseDuration(word)
		if err != nil {
			return errors.New("a time with its unit, such as 90s, 20m or 1h30m")
		}
		x = float64(d)
	}
	switch {
	case err != nil || math.IsNaN(x) || math.IsInf(x, 0):
		return errors.New("a plain number")
	case x <= 0 && bounds == "positive":
		return errors.New("more than 0")
	case x < 0 && bounds != "any":
		return errors.New("0 or more")
	case v.CanFloat():
		v.SetFloat(x)
	case x != math.Trunc(x):
		return errors.New("a whole number")
	case math.Abs(x) > math.MaxInt32 && !isDuration, x >= math.MaxInt64:
		return errors.New("smaller")
	default:
		v.SetInt(int64(x))
	}
	return nil
}

var timeUnit = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\s*(?:(h)(?:ours?|rs?)?|(m)(?:inutes?|ins?)?|(s)(?:econds?|ecs?)?)\b\s*`)
})

// parseDuration also takes units that are spelled out, as in "20 minutes".
func parseDuration(s string) (time.Duration, error) {
	if d, err := time.ParseDuration(s); err == nil {
		return d, nil
	}
	return time.ParseDuration(timeUnit().ReplaceAllString(s, "$1$2$3"))
}

// choices returns the names that a value may have, or nil if it may be any text.
func choices(t reflect.Type, as field) []string {
	switch t {
	case reflect.TypeFor[tiers.Tier]():
		return names(tiers.All)
	case reflect.TypeFor[tiers.Effort]():
		return names(tiers.Efforts)
	case reflect.TypeFor[scoring.Mode]():
		return names(scoring.Modes)
	}
	if enum := as.tag.Get("enum"); enum != "" {
		return strings.Split(enum, ",")
	}
	return nil
}

func names[T ~string](values []T) []string {
	out := make([]string, len(values))
	for i, v := range values {
		out[i] = string(v)
	}
	return out
}

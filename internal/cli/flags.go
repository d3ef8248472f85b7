package cli

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// value is a flag that is checked as it is parsed, so that a bad one is reported
// with the flag's name.
type value struct {
	text string
	set  func(string) error
}

func (v *value) String() string { return v.text }
func (v *value) Type() string   { return "string" }

func (v *value) Set(text string) error {
	v.text = text
	return v.set(strings.TrimSpace(text))
}

func textValue(into encoding.TextUnmarshaler) pflag.Value {
	return &value{set: func(s string) error { return into.UnmarshalText([]byte(s)) }}
}

// ChoiceValue is the value of a flag that takes one of some words.
func ChoiceValue[T ~string](into *T, choices ...T) pflag.Value {
	return &value{set: func(s string) error {
		*into = T(strings.ToLower(s))
		if !slices.Contains(choices, *into) {
			var names []string
			for _, choice := range choices {
				names = append(names, string(choice))
			}
			last := len(names) - 1
			return fmt.Errorf("use %s or %s", strings.Join(names[:last], ", "), names[last])
		}
		return nil
	}}
}

// CountValue is the value of a flag that takes a whole number above zero.
func CountValue(into *int) pflag.Value {
	return &value{set: func(s string) (err error) {
		*into, err = strconv.Atoi(s)
		if err != nil || *into < 1 {
			return errors.New("use a whole number above 0")
		}
		return nil
	}}
}

func DollarsValue(into *float64) pflag.Value {
	return &value{set: func(s string) (err error) {
		*into, err = strconv.ParseFloat(strings.TrimPrefix(s, "$"), 64)
		if err != nil || !(*into > 0) || math.IsInf(*into, 0) {
			return errors.New("use US dollars above 0, such as 2.50")
		}
		return nil
	}}
}

// DurationValue is a flag for a length of time above zero, with its unit.
func DurationValue(into *time.Duration) pflag.Value {
	return &value{set: func(s string) (err error) {
		*into, err = time.ParseDuration(s)
		if err != nil || *into <= 0 {
			return errors.New("use a time with its unit, such as 90s, 20m or 2h")
		}
		return nil
	}}
}

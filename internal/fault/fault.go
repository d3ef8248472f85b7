// Package fault is the error that says where, what, and what to do next.
//
// Make one with [Errorf], wrap it like any other, and show it with [Text].
package fault

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Error is a problem that a person can act on.
type Error struct {
	// Where names the place, such as "tasks.yaml:14:13". It may be empty.
	Where   string
	Message string
	// Hint is the next step. [Text] shows it; Error does not, so that wrapping reads well.
	Hint string

	cause error
}

// Errorf is [fmt.Errorf] for an error that can take a hint.
func Errorf(format string, args ...any) *Error {
	return Wrap(fmt.Errorf(format, args...))
}

// Wrap returns err as an error that can take a hint.
func Wrap(err error) *Error {
	return &Error{Message: err.Error(), cause: err}
}

// WithHint sets the hint, and returns e.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string {
	if e.Where == "" {
		return e.Message
	}
	return e.Where + ": " + e.Message
}

func (e *Error) Unwrap() error { return e.cause }

// ErrorHint implements [Hinter].
func (e *Error) ErrorHint() string { return e.Hint }

// Hinter is any error that has a hint.
type Hinter interface{ ErrorHint() string }

// Hint returns the distinct hints of err and all that it wraps, innermost first and one to a line.
func Hint(err error) string { return strings.Join(hints(err), "\n") }

func hints(err error) (found []string) {
	add := func(more ...string) {
		for _, hint := range more {
			if hint != "" && !slices.Contains(found, hint) {
				found = append(found, hint)
			}
		}
	}
	for _, inner := range wrapped(err) {
		add(hints(inner)...)
	}
	if hinter, ok := err.(Hinter); ok {
		add(hinter.ErrorHint())
	}
	return found
}

func wrapped(err error) []error {
	if many, ok := err.(interface{ Unwrap() []error }); ok {
		return many.Unwrap()
	}
	if inner := errors.Unwrap(err); inner != nil {
		return []error{inner}
	}
	return nil
}

// Text returns err for a person to read: its message, then a line for each hint.
// Each part of an error from [errors.Join] is followed by its own hints.
func Text(err error) string {
	if err == nil {
		return ""
	}
	parts := wrapped(err)
	if len(parts) > 0 && isOnly(err, parts) {
		texts := make([]string, len(parts))
		for i, part := range parts {
			texts[i] = Text(part)
		}
		return strings.Join(texts, "\n")
	}
	return WithHintLines(err.Error(), Hint(err))
}

// isOnly reports whether err adds neither words nor a hint to its parts.
func isOnly(err error, parts []error) bool {
	if hinter, ok := err.(Hinter); ok && hinter.ErrorHint() != "" {
		return false
	}
	return err.Error() == errors.Join(parts...).Error()
}

// WithHintLines returns a message followed by its hints, as [Text] shows them.
func WithHintLines(message, hint string) string {
	if hint == "" {
		return message
	}
	return message + "\nhint: " + strings.ReplaceAll(hint, "\n", "\nhint: ")
}

// CutHintLines is the reverse of [WithHintLines].
func CutHintLines(text string) (message, hint string) {
	message, hint, _ = strings.Cut(text, "\nhint: ")
	return message, strings.ReplaceAll(hint, "\nhint: ", "\n")
}

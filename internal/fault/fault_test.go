package fault_test

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"dsr/internal/fault"
)

func ExampleText() {
	err := fault.Errorf("no run is named %q", "x").WithHint("dsr runs lists them")
	fmt.Println(fault.Text(fmt.Errorf("can't resume: %w", err)))
	// Output:
	// can't resume: no run is named "x"
	// hint: dsr runs lists them
}

func TestText(t *testing.T) {
	a := &fault.Error{Where: "a.yaml:1:2", Message: "bad", Hint: "mend a"}
	b := fault.Errorf("worse").WithHint("mend b")
	tests := []struct {
		err  error
		want string
	}{
		{nil, ""},
		{errors.New("plain"), "plain"},
		{errors.Join(a, b), "a.yaml:1:2: bad\nhint: mend a\nworse\nhint: mend b"},
		{fmt.Errorf("%w", errors.Join(a, b)), "a.yaml:1:2: bad\nhint: mend a\nworse\nhint: mend b"},
		{fmt.Errorf("%w (twice: %w)", b, b), "worse (twice: worse)\nhint: mend b"},
		{fault.Wrap(b).WithHint("or give up"), "worse\nhint: mend b\nhint: or give up"},
	}
	for _, test := range tests {
		if got := fault.Text(test.err); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestErrorfWraps(t *testing.T) {
	if err := fault.Errorf("reading: %w", fs.ErrNotExist); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%v hides its cause", err)
	}
}

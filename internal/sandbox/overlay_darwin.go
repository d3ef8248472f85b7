package sandbox

import (
	"context"
	"errors"
	"os/exec"
)

// An Overlay is a copy-on-write folder, which macOS does not have.
type Overlay struct{}

// MountOverlay always fails.
func MountOverlay(string, Layers) (*Overlay, error) { return nil, errors.ErrUnsupported }

// Path is never called.
func (*Overlay) Path() string { return "" }

// Run is never called.
func (*Overlay) Run(context.Context, *exec.Cmd) error { return errors.ErrUnsupported }

// Close is never called.
func (*Overlay) Close() {}

// IsOpaque reports false, as no folder here is part of an overlay.
func IsOpaque(string) bool { return false }

func (*jail) ownTempFiles() []string { return nil }

func (*jail) hasProcesses() bool { return true } // [Cell.Lingers] is exact here

func (*host) canMount() bool { return false }

func (*host) canRenameInOverlay() bool { return false }

func renameInOverlay(dirEntry, dirEntry, uint) error { return errors.ErrUnsupported }

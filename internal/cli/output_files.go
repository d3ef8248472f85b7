package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"dsr/internal/config"
	"dsr/internal/fault"
	"dsr/internal/journal"
	"dsr/internal/ladder"
	"dsr/internal/render"
	"dsr/internal/report"
	"dsr/internal/secret"
	"dsr/internal/ui/page"
)

// ViewMasker returns a masker for what views show that is not from a journal,
// such as the diffs of the checkout in dir.
func (a *App) ViewMasker(dir string) *secret.Masker {
	cfg, err := config.Load(a.ConfigOptions())
	if err != nil {
		return secret.NewMasker(secret.FromEnv()...).With(secret.FromCheckout(dir)...)
	}
	return cfg.Masker(dir)
}

func (o *Output) writeFiles(result *report.Result, run journal.Run, masker func(dir string) *secret.Masker) error {
	errs := []error{
		writeReportFile("--junit", o.JUnit, func(w io.Writer) error { return render.WriteJUnit(w, result) }),
		writeReportFile(
			"--html",
			o.HTML,
			func(w io.Writer) error { return page.WriteReport(w, result, run, masker(result.Dir)) },
		),
	}
	if result.Evaluation != nil { // With nothing measured, an earlier file is worth more.
		write := func(w io.Writer) error { return ladder.Write(w, result.Outcomes()) }
		errs = append(errs, writeReportFile("-o", o.Outcomes, write))
	}
	if path := os.Getenv("GITHUB_STEP_SUMMARY"); path != "" {
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
		if err == nil {
			_, err = f.WriteString(render.Markdown(result))
			err = errors.Join(err, f.Close())
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("can't write the step summary: %w", err))
		}
	}
	return errors.Join(errs...)
}

func checkReportFile(flag, path string) error {
	if path == "" {
		return nil
	}
	_, statErr := os.Lstat(path)
	f, err := openReportFile(path, 0)
	if err == nil {
		err = f.Close()
	}
	if err == nil && errors.Is(statErr, fs.ErrNotExist) {
		err = os.Remove(path)
	}
	if err != nil {
		return fault.Errorf("%s: can't write %s: %w", flag, path, err).
			WithHint("name a file in a folder that you can write to, through no symbolic link")
	}
	return nil
}

func writeReportFile(flag, path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	var data bytes.Buffer
	err := write(&data)
	var f *os.File
	if err == nil {
		f, err = openReportFile(path, os.O_TRUNC)
	}
	if err == nil {
		_, err = data.WriteTo(f)
		err = errors.Join(err, f.Close())
	}
	if err != nil {
		return fault.Errorf("%s: can't write %s: %w", flag, path, err).WithHint("dsr report %s FILE tries again", flag)
	}
	return nil
}

// openReportFile makes a file and its folders. An agent may have left a link in
// the working folder, so a path inside it is not followed out of it.
func openReportFile(path string, flags int) (*os.File, error) {
	flags |= os.O_WRONLY | os.O_CREATE
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	if rel, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(rel) && dir != "/" {
		path = rel
	}
	if !filepath.IsLocal(path) {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return nil, err
		}
		return os.OpenFile(path, flags, 0o666)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	if info, err := root.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return nil, errors.New("it is a symbolic link")
	}
	return root.OpenFile(path, flags, 0o666)
}

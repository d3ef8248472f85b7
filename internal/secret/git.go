package secret

import (
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/fsutil"
	"dsr/internal/git/gitdir"
	"dsr/internal/secret/gitconfig"
)

// FromCheckout returns the tokens in git's config, such as a CI checkout
// leaves in an extra header or a remote's URL, both encoded and decoded. It
// reads the user's config, and that of the checkout that holds dir. It
// adds the secrets in the settings and key files near dir, and in the user's shell files.
func FromCheckout(dir string) []string {
	top := "/"
	if location, ok := gitdir.Find(fsutil.Abs(dir)); ok {
		top = location.Root
	}
	common := gitdir.Layout(top).CommonDir
	modules, _ := fs.Glob(os.DirFS(common), "modules/*/config")
	for i, name := range modules {
		modules[i] = filepath.Join(common, name)
	}
	home, _ := os.UserHomeDir()
	unused := gitconfig.Files(filepath.Join(home, ".gitconfig")) // readable even when GIT_CONFIG_GLOBAL names another
	found := slices.Concat(inFilesNear(dir), inShellFiles(home))
	if top != dir && top != "/" {
		found = append(found, inFilesNear(top)...)
	}
	for _, s := range slices.Concat(gitconfig.Repository(top), gitconfig.Files(modules...), gitconfig.User(), unused) {
		found = append(found, inURLs(s.Subsection+" "+s.Value)...)
		switch s.Key {
		case "extraheader":
			found = append(found, inHeader(s.Value)...)
		case "token", "password", "smtppass":
			found = append(found, s.Value)
		}
	}
	slices.Sort(found)
	return slices.DeleteFunc(slices.Compact(found), func(v string) bool { return !maskable(v) })
}

// inHeader returns the credential of a header such as "Authorization: basic X".
func inHeader(header string) []string {
	name, value, _ := strings.Cut(header, ":")
	words := strings.Fields(value)
	if len(words) == 0 || !secretName(name) {
		return nil
	}
	token := words[len(words)-1]
	decoded, _ := base64.StdEncoding.DecodeString(token)
	if _, password, ok := strings.Cut(string(decoded), ":"); ok {
		return []string{token, password}
	}
	return []string{token}
}

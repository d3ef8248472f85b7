package secret

import (
	"net/url"
	"strings"
)

// MaskURL hides the parts of an address that can carry a credential, known or not: its user, its query,
// and a step of its path that is long enough to be a token. Other text stays as it is.
func MaskURL(s string) string {
	const tokenLength = 24
	u, err := url.Parse(s)
	if err != nil || u.Host == "" {
		return s
	}
	steps := strings.Split(u.Path, "/")
	for i, step := range steps {
		if len(step) >= tokenLength {
			steps[i] = Placeholder
		}
	}
	masked := u.Host + strings.Join(steps, "/")
	if u.User != nil {
		masked = Placeholder + "@" + masked
	}
	if u.RawQuery != "" {
		masked += "?" + Placeholder
	}
	return u.Scheme + "://" + masked
}

// MaskArguments hides the values in "--token VALUE", "--token=VALUE" and "Authorization: VALUE".
func MaskArguments(args []string) []string {
	masked := make([]string, len(args))
	flag := ""
	for i, arg := range args {
		separator := strings.IndexAny(arg, "=:")
		switch {
		case separator > 0 && secretName(arg[:separator]):
			masked[i] = arg[:separator+1] + Placeholder
		case InVariable(flag, arg):
			masked[i] = Placeholder
		default:
			masked[i] = arg
		}
		flag = ""
		if strings.HasPrefix(arg, "-") && !strings.Contains(arg, "=") {
			flag = arg
		}
	}
	return masked
}

package forge

import (
	"cmp"
	"context"
	"encoding/base64"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"dsr/internal/fault"
)

// Site is where a repository is hosted.
type Site struct {
	Kind Kind
	// URL is the forge's front page, without a final slash.
	URL string
	// Repo is the repository's path there, such as "owner/name".
	Repo string
}

// Locate finds the site of a git remote's URL. The Kind and URL of given, if set, are the user's word on it.
// A host that nothing else identifies is asked what it is, without a token.
func Locate(ctx context.Context, remote string, given Site, getenv func(string) string) (Site, error) {
	address := parseRemote(remote)
	isWeb := address.Scheme == "http" || address.Scheme == "https"
	known := knownSite(address.Hostname(), getenv)
	if isWeb && address.Port() != "" && address.Port() != portOf(parseRemote(known.URL)) {
		known = Site{} // another service on the same machine
	}
	site := Site{Kind: cmp.Or(given.Kind, known.Kind), URL: known.URL}

	switch {
	case given.URL != "":
		if err := site.setURL(given.URL); err != nil {
			return Site{}, err
		}
		site.Kind = cmp.Or(given.Kind, knownSite(hostOf(site.URL), getenv).Kind)
	case site.URL != "":
	case address.Host == "":
		return Site{}, fault.Errorf("the remote is a folder, so it names no forge").
			WithHint("name another with --remote, or pass --forge and --forge-url")
	case address.Scheme == "http" && !isLoopback(address.Hostname()):
		return Site{}, fault.Errorf("the token would go to %s unencrypted", address.Host).
			WithHint("to allow that, pass --forge-url http://%s", address.Host)
	case isWeb:
		site.URL = address.Scheme + "://" + address.Host
	default:
		site.URL = "https://" + address.Hostname()
	}
	if site.Kind == "" {
		site.Kind = probe(ctx, site.URL)
	}
	if site.Kind == "" && isWeb && given.URL == "" {
		site = probeFolders(ctx, site, repoPath(address))
	}
	if site.Kind == "" {
		return Site{}, fault.Errorf("can't tell which kind of forge %s is", site.URL).
			WithHint("pass --forge github, gitlab or gitea, and --forge-url if it is at another address")
	}
	err := site.setRepo(address)
	return site, err
}

// SameRepo reports whether two URLs of remotes end in the same owner and name, as those for HTTPS and SSH do.
func SameRepo(a, b string) bool {
	end := func(remote string) []string {
		parts := strings.Split(strings.ToLower(repoPath(parseRemote(remote))), "/")
		return parts[max(len(parts)-2, 0):]
	}
	return slices.Equal(end(a), end(b))
}

func repoPath(remote *url.URL) string {
	return strings.TrimSuffix(strings.Trim(remote.Path, "/"), ".git")
}

func portOf(web *url.URL) string {
	return cmp.Or(web.Port(), map[string]string{"http": "80", "https": "443"}[web.Scheme])
}

// parseRemote reads a URL, git's short form "user@host:path", or a folder.
func parseRemote(remote string) *url.URL {
	address, err := url.Parse(remote)
	if err == nil && strings.Contains(remote, "://") {
		return address
	}
	host, path, found := strings.Cut(remote, ":")
	if !found || strings.Contains(host, "/") || strings.Contains(remote, "://") {
		return &url.URL{Path: remote}
	}
	return &url.URL{Scheme: "ssh", Host: host[strings.LastIndex(host, "@")+1:], Path: path}
}

// knownSite returns the public forge at a host, or the one that a CI job or the forge's own program is set to.
func knownSite(host string, getenv func(string) string) Site {
	host = strings.ToLower(host)
	actions := GitHub
	if getenv("GITEA_ACTIONS") != "" || getenv("FORGEJO_ACTIONS") != "" {
		actions = Gitea
	}
	sites := []Site{
		{Kind: GitHub, URL: "github.com"}, {Kind: GitLab, URL: "gitlab.com"},
		{Kind: Gitea, URL: "codeberg.org"}, {Kind: Gitea, URL: "gitea.com"},
		{Kind: actions, URL: getenv("GITHUB_SERVER_URL")}, {Kind: GitHub, URL: getenv("GH_HOST")},
		{Kind: GitLab, URL: getenv("CI_SERVER_URL")}, {Kind: GitLab, URL: getenv("GITLAB_HOST")},
	}
	if strings.HasSuffix(host, ".ghe.com") {
		sites = append(sites, Site{Kind: GitHub, URL: host})
	}
	for _, site := range sites {
		if site.URL == "" || site.setURL(site.URL) != nil {
			continue
		}
		name := hostOf(site.URL)
		if slices.Contains([]string{name, "www." + name, "ssh." + name, "altssh." + name}, host) {
			return site
		}
	}
	return Site{}
}

// setURL takes the address of the front page or of the API, with or without a scheme.
func (s *Site) setURL(given string) error {
	if !strings.Contains(given, "://") {
		given = "https://" + given
	}
	address, err := url.Parse(strings.TrimSpace(given))
	if err != nil || address.Host == "" || address.User != nil || address.Scheme != "https" && address.Scheme != "http" {
		return fault.Errorf("--forge-url is not a forge's address").WithHint("write it as https://git.example.com")
	}
	path := strings.TrimRight(address.Path, "/")
	for _, d := range dialects {
		path = strings.TrimSuffix(path, d.apiPath)
	}
	host := address.Host
	if isHostedGitHub(host) {
		host = strings.TrimPrefix(host, "api.")
	}
	s.URL = address.Scheme + "://" + host + path
	return nil
}

// setRepo reads the path of the remote's URL. On the web, that starts with the folder that
// the forge is served from. Unless groups nest, all before the owner is that folder.
func (s *Site) setRepo(remote *url.URL) error {
	front, path, isFolder := parseRemote(s.URL), repoPath(remote), remote.Host == ""
	if strings.HasPrefix(remote.Scheme, "http") {
		path = strings.TrimPrefix(path, strings.TrimPrefix(front.Path+"/", "/"))
	}
	parts := strings.Split(path, "/")
	if len(parts) < 2 {
		return fault.Errorf("the remote's path, %q, names no owner and repository", path)
	}
	if !s.dialect().nestsGroups || isFolder {
		extra := len(parts) - 2
		if extra > 0 && front.Path == "" && !isFolder {
			s.URL += "/" + strings.Join(parts[:extra], "/")
		}
		parts = parts[extra:]
	}
	s.Repo = strings.Join(parts, "/")
	return nil
}

func hostOf(address string) string { return strings.ToLower(parseRemote(address).Hostname()) }

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// isHostedGitHub reports whether GitHub runs the host itself, and so serves its API from a subdomain.
func isHostedGitHub(host string) bool {
	return strings.TrimPrefix(host, "api.") == "github.com" || strings.HasSuffix(host, ".ghe.com")
}

// probeFolders looks for a forge in each folder of a remote's path that leaves room for an owner and a name.
func probeFolders(ctx context.Context, site Site, path string) Site {
	parts := strings.Split(path, "/")
	for n := 1; n <= len(parts)-2; n++ {
		address := site.URL + "/" + strings.Join(parts[:n], "/")
		if kind := probe(ctx, address); kind != "" {
			return Site{Kind: kind, URL: address}
		}
	}
	return site
}

// probe returns the kind whose API answers at a site. One that wants a login answers too, with a refusal in JSON.
func probe(ctx context.Context, site string) Kind {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	for _, d := range dialects {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, site+d.apiPath+d.probePath, nil)
		if err != nil {
			return ""
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return ""
		}
		_ = response.Body.Close()
		for _, teller := range dialects {
			if response.Header.Get(teller.tell) != "" {
				return teller.kind
			}
		}
		answers := []int{http.StatusOK, http.StatusUnauthorized, http.StatusForbidden}
		if slices.Contains(answers, response.StatusCode) && strings.Contains(response.Header.Get("Content-Type"), "json") {
			return d.kind
		}
	}
	return ""
}

// Token returns the site's token from the environment.
func (s Site) Token(getenv func(string) string) (string, error) {
	names := s.dialect().tokenVariables(s)
	for _, name := range names {
		token := strings.TrimSpace(getenv(name))
		if token != "" {
			return token, nil
		}
	}
	return "", fault.Errorf("there is no token for %s", s.URL).WithHint("set %s", strings.Join(names, " or "))
}

// GitHeader returns the HTTP header with which git presents a token to the site.
func (s Site) GitHeader(token string) string {
	user := s.dialect().gitUser
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+token))
}

// Connect returns the site's repository. It sends nothing. notify is told of each wait.
func (s Site) Connect(token string, notify func(string)) Forge {
	return s.dialect().connect(newClient(s, token, notify))
}

// repoURL returns the address of the repository in the API.
func (s Site) repoURL() string { return s.dialect().repoURL(s, s.URL+s.dialect().apiPath) }

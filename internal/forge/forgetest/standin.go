package forgetest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"dsr/internal/forge"
)

const (
	writeToken = "forge-token-that-writes-0123456789"
	readToken  = "forge-token-that-reads-0123456789"
	// pageSize is small, so that every list of any length has pages.
	pageSize = 2
)

// object is a JSON object in an answer.
type object = map[string]any

// standIn is the state behind the stand-ins for GitHub and GitLab. Git itself keeps the repository.
type standIn struct {
	t   T
	url string
	dir string

	mu       sync.Mutex
	pulls    []*forge.Pull
	comments []comment
	jobs     []job
	quirk    Quirk
}

type comment struct {
	id, pull   int
	user, body string
	approves   bool
	path       string
	line       int
	// thread is the id of the first comment of its thread.
	thread  int
	created time.Time
}

// job has failed on a commit of a pull request. On GitLab it ran on merge, which joins that to the base.
type job struct {
	pull                     int
	commit, merge, name, log string
}

func userID(name string) int { return 1 + slices.Index([]string{Owner, Writer, Stranger}, name) }

func startStandIn(t T, kind forge.Kind) Host {
	root, err := os.MkdirTemp("", "forge")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(root) })

	s := &standIn{t: t}
	site := forge.Site{Kind: kind, Repo: Owner + "/shop"}
	mux := http.NewServeMux()
	folder := ""
	if kind == forge.GitLab {
		folder, site.Repo = gitlabFolder, "group/team/shop"
		s.routeGitLab(mux)
	} else {
		s.routeGitHub(mux)
	}
	s.dir = filepath.Join(root, folder, site.Repo+".git")
	check(t, os.MkdirAll(s.dir, 0o700))
	s.git("init", "--bare", "--initial-branch=main")
	s.git("config", "http.receivepack", "true")
	s.git("config", "receive.autogc", "false")
	repo := folder + "/" + site.Repo + ".git/"
	former := strings.Replace(repo, "shop", formerName, 1)
	mux.Handle(repo, s.gitHandler(root))
	mux.Handle(former, moved(former, repo, http.StatusMovedPermanently))

	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.url = server.URL + folder
	site.URL = s.url
	return Host{Site: site, Token: writeToken, ReadToken: readToken, People: s, SetQuirk: s.setQuirk}
}

func (s *standIn) setQuirk(quirk Quirk) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.quirk = quirk
}

// moved redirects a read for good, and answers a write with the given status.
func moved(from, to string, ofWrite int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		status := http.StatusMovedPermanently
		if r.Method != http.MethodGet {
			status = ofWrite
		}
		http.Redirect(w, r, strings.Replace(r.URL.RequestURI(), from, to, 1), status)
	}
}

func (s *standIn) gitHandler(root string) http.Handler {
	program, err := exec.LookPath("git")
	check(s.t, err)
	backend := &cgi.Handler{
		Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, token, _ := r.BasicAuth()
		switch {
		case len(r.Header.Values("Authorization")) > 1:
			http.Error(w, "duplicate header", http.StatusBadRequest)
		case !strings.Contains(r.URL.String(), "git-receive-pack") || token == writeToken:
			backend.ServeHTTP(w, r)
		case token == readToken:
			http.Error(w, "write access not granted", http.StatusForbidden)
		default:
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
}

// git returns what git printed, which is nothing if it failed.
func (s *standIn) git(args ...string) string {
	identity := []string{"--git-dir", s.dir, "-c", "user.name=forge", "-c", "user.email=forge@example.invalid"}
	out, _ := exec.Command("git", append(identity, args...)...).Output()
	return strings.TrimSpace(string(out))
}

// head reads a loose ref, since starting git for each would make long lists slow. Nothing here packs them.
func (s *standIn) head(branch string) string {
	commit, _ := os.ReadFile(filepath.Join(s.dir, "refs", "heads", branch))
	return strings.TrimSpace(string(commit))
}

// request is a call to the API, with the answer to it.
type request struct {
	*http.Request
	w http.ResponseWriter
	// pull is the one that the path names.
	pull   *forge.Pull
	fields map[string]json.RawMessage
}

func (r request) answer(status int, body any) {
	r.w.Header().Set("Content-Type", "application/json")
	r.w.WriteHeader(status)
	_ = json.NewEncoder(r.w).Encode(body)
}

func (r request) refuse(status int, message string) { r.answer(status, object{"message": message}) }

func (r request) text(field string) (value string) {
	_ = json.Unmarshal(r.fields[field], &value) // a missing field is empty
	return value
}

// page answers with one page of a list, inside an object if key is set.
func (r request) page(key string, list []object) {
	number, _ := strconv.Atoi(r.FormValue("page"))
	start := min(max(number-1, 0)*pageSize, len(list))
	end := min(start+pageSize, len(list))
	if end < len(list) {
		r.w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?page=%d>; rel="next"`, r.Host, r.URL.Path, max(number, 1)+1))
	}
	var body any = append([]object{}, list[start:end]...)
	if key != "" {
		body = object{key: body}
	}
	r.answer(http.StatusOK, body)
}

// handle serves one operation, whose query and body may hold only the named parameters.
func (s *standIn) handle(mux *http.ServeMux, pattern, parameters string, serve func(request)) {
	mux.HandleFunc(pattern, func(w http.ResponseWriter, httpRequest *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		r := request{Request: httpRequest, w: w}
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		writes := r.Method != http.MethodGet
		isJSON := r.Header.Get("Content-Type") == "application/json" && json.NewDecoder(r.Body).Decode(&r.fields) == nil
		given := slices.Concat(slices.Collect(maps.Keys(r.fields)), slices.Collect(maps.Keys(r.URL.Query())))
		known := strings.Fields(parameters)
		unknown := slices.DeleteFunc(given, func(name string) bool { return slices.Contains(known, name) })
		number, _ := strconv.Atoi(r.PathValue("pull"))
		if number >= 1 && number <= len(s.pulls) {
			r.pull = s.pulls[number-1]
		}
		size, _ := strconv.Atoi(r.URL.Query().Get("per_page"))
		switch {
		case token != writeToken && token != readToken:
			r.refuse(http.StatusUnauthorized, "Bad credentials")
		case writes && token != writeToken:
			r.refuse(http.StatusForbidden, "Resource not accessible")
		case writes && !isJSON, len(unknown) > 0:
			r.refuse(http.StatusBadRequest, fmt.Sprint("not JSON, or unknown parameters: ", unknown))
		case size > 100:
			r.refuse(http.StatusBadRequest, "a page holds 100 at most")
		case r.PathValue("pull") != "" && r.pull == nil:
			r.refuse(http.StatusNotFound, "Not Found")
		default:
			serve(r)
		}
	})
}

// listed returns the pull requests, newest first.
func (s *standIn) listed(onlyOpen bool, show func(*forge.Pull) object) (list []object) {
	for _, pull := range slices.Backward(s.pulls) {
		if pull.State == forge.Open || !onlyOpen {
			list = append(list, show(pull))
		}
	}
	return list
}

// open adds a pull request, or says why not.
func (s *standIn) open(pull *forge.Pull) (problem string) {
	isDuplicate := func(p *forge.Pull) bool { return p.State == forge.Open && p.Branch == pull.Branch }
	switch {
	case pull.Title == "" || s.head(pull.Branch) == "" || s.head(pull.Base) == "":
		return "the title or a branch is missing"
	case slices.ContainsFunc(s.pulls, isDuplicate):
		return "A pull request already exists for " + pull.Branch
	case s.git("rev-list", pull.Base+".."+pull.Branch) == "":
		return "No commits between the branches"
	}
	pull.Number, pull.State, pull.Created = len(s.pulls)+1, forge.Open, time.Now()
	pull.URL = fmt.Sprintf("%s/pull/%d", s.url, pull.Number)
	s.pulls = append(s.pulls, pull)
	return ""
}

func (s *standIn) add(c comment) {
	c.id, c.created = len(s.comments)+1, time.Now()
	if c.thread == 0 {
		c.thread = c.id
	}
	s.comments = append(s.comments, c)
}

// reply adds to the thread that the request names, if a comment on a line began it.
func (s *standIn) reply(r request) {
	id, _ := strconv.Atoi(r.PathValue("thread"))
	if id < 1 || id > len(s.comments) || s.comments[id-1].thread != id || s.comments[id-1].path == "" {
		r.refuse(http.StatusNotFound, "Not Found")
		return
	}
	c := s.comments[id-1]
	c.user, c.body = Owner, r.text("body")
	s.add(c)
	r.answer(http.StatusCreated, object{})
}

func (s *standIn) comment(r request) {
	s.add(comment{pull: r.pull.Number, user: Owner, body: r.text("body")})
	r.answer(http.StatusCreated, object{})
}

func (s *standIn) serveLog(w http.ResponseWriter, r *http.Request) {
	id, _ := strconv.Atoi(r.PathValue("job"))
	fmt.Fprint(w, s.jobs[id].log)
}

func (s *standIn) say(c comment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.add(c)
}

func (s *standIn) Comment(user string, pull int, body string) {
	s.say(comment{pull: pull, user: user, body: body})
}

func (s *standIn) CommentOnLine(user string, pull int, path string, line int, body string) {
	s.say(comment{pull: pull, user: user, body: body, path: path, line: line})
}

func (s *standIn) Approve(user string, pull int, body string) {
	s.say(comment{pull: pull, user: user, body: body, approves: true})
}

func (s *standIn) FailJob(pull int, name, log string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.pulls[pull-1]
	merge := s.git("commit-tree", "-p", p.Base, "-p", p.Branch, "-m", "Merge", p.Branch+"^{tree}")
	s.jobs = append(s.jobs, job{pull, s.head(p.Branch), merge, name, log})
}

// jobsOn lists the jobs that ran on a commit. show takes a job's id and name.
func (s *standIn) jobsOn(commit string, show func(int, string) object) (list []object) {
	for id, job := range s.jobs {
		if job.commit == commit {
			list = append(list, show(id, job.name))
		}
	}
	return list
}

func (s *standIn) Merge(number int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	pull := s.pulls[number-1]
	tree := s.git("merge-tree", "--write-tree", pull.Base, pull.Branch)
	commit := s.git("commit-tree", "-p", pull.Base, "-m", pull.Title, tree)
	if commit == "" {
		s.t.Fatal("the pull request conflicts with its base")
	}
	s.git("update-ref", "refs/heads/"+pull.Base, commit)
	pull.State = forge.Merged
}

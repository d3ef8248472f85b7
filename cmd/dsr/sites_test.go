package main

import (
	"archive/zip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
)

// sites is a script command. It starts a server that stands for every host, as the user's $HTTP_PROXY, and
// logs each request's URL to $WORK/sites.log. At its own address, $SITE, it is a Go module proxy.
func (w *world) sites([]string) {
	log, err := os.Create(w.Getenv("WORK") + "/sites.log")
	w.Check(err)
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(log, r.URL)
		if r.URL.Host == "" {
			serveModule(out, r)
		}
	}))
	w.Defer(func() {
		server.Close()
		_ = log.Close()
	})
	w.Setenv("SITE", server.URL)
	w.Setenv("HTTP_PROXY", server.URL)
	w.Setenv("http_proxy", server.URL)
}

// serveModule serves example.test/dep. Its v1.0.0 has the function Old, which any other version calls New.
func serveModule(out http.ResponseWriter, r *http.Request) {
	const module, goMod = "example.test/dep", "module example.test/dep\n"
	if !strings.HasPrefix(r.URL.Path, "/"+module+"/@v/") {
		http.NotFound(out, r)
		return
	}
	kind := path.Ext(r.URL.Path)
	version := strings.TrimSuffix(path.Base(r.URL.Path), kind)
	code := "package dep\n\nfunc New() {}\n"
	if version == "v1.0.0" {
		code = "package dep\n\nfunc Old() {}\n"
	}
	switch kind {
	case ".info":
		fmt.Fprintf(out, `{"Version": %q}`, version)
	case ".mod":
		fmt.Fprint(out, goMod)
	case ".zip":
		archive := zip.NewWriter(out)
		for name, text := range map[string]string{"go.mod": goMod, "dep.go": code} {
			file, _ := archive.Create(module + "@" + version + "/" + name) // go reports a broken archive
			fmt.Fprint(file, text)
		}
		_ = archive.Close()
	default:
		fmt.Fprintln(out, "v1.0.0")
	}
}

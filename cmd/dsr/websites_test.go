package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
)

// websites stands in for the user's own proxy, and for every host behind it.
func (w *world) websites([]string) {
	visits, err := os.OpenFile(w.inWork("visits"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	w.Check(err)
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		fmt.Fprintln(visits, request.URL)
		fmt.Fprintln(reply, request.URL.Path)
	}))
	w.Defer(func() {
		server.Close()
		_ = visits.Close()
	})
	w.Setenv("HTTP_PROXY", server.URL)
	w.Setenv("http_proxy", server.URL)
}

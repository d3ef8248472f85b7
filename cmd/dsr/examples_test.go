package main

// These script commands run the project's own docs and examples:
//
//	block PAGE LANGUAGE N   Print the Nth code block of a language in docs/PAGE, or with N "count", how many there are.
//	field FILE PATH         Print what a gjson path finds in a YAML file of the project.
//	files DIR               Serve $WORK/DIR at $FILES_URL, for GET and PUT. Each request must have a token.

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"

	"dsr/internal/testenv"
)

func (w *world) block(args []string) {
	page := w.ReadFile(filepath.Join(testenv.Root(), "docs", args[0]))
	blocks := regexp.MustCompile("(?s)```"+args[1]+"\n(.*?)```").FindAllStringSubmatch(page, -1)
	if args[2] == "count" {
		fmt.Fprintln(w.Stdout(), len(blocks))
		return
	}
	fmt.Fprint(w.Stdout(), blocks[w.number(args[2])-1][1])
}

func (w *world) field(args []string) {
	var document any
	w.Check(yaml.Unmarshal([]byte(w.ReadFile(filepath.Join(testenv.Root(), args[0]))), &document))
	data, err := json.Marshal(document)
	w.Check(err)
	value := gjson.GetBytes(data, args[1])
	if !value.Exists() {
		w.Fatalf("%s has no %s", args[0], args[1])
	}
	fmt.Fprint(w.Stdout(), value)
}

func (w *world) files(args []string) {
	dir := w.inWork(args[0])
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, r *http.Request) {
		path := filepath.Join(dir, r.URL.Path)
		switch {
		case r.Header.Get("Authorization")+r.Header.Get("Private-Token")+r.Header.Get("Job-Token") == "":
			response.WriteHeader(http.StatusUnauthorized)
		case r.Method == http.MethodGet:
			http.ServeFile(response, r, path)
		default:
			data, err := io.ReadAll(r.Body)
			if errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)) != nil {
				response.WriteHeader(http.StatusInternalServerError)
			}
		}
	}))
	w.Defer(server.Close)
	w.Setenv("FILES_URL", server.URL)
}

// Command scripted serves a script, for trying dsr by hand without a key:
//
//	go run ./internal/scripted/cmd/scripted SCRIPT.yaml
//
// It prints the variables that point dsr at it, then a line for each request.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"

	"dsr/internal/scripted"
)

func main() {
	port := flag.Int("port", 0, "the loopback port to listen on (default: a free one)")
	verbose := flag.Bool("v", false, "print each request whole")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() != 1 {
		log.Fatal("usage: scripted [-port N] [-v] SCRIPT.yaml")
	}
	log.Fatal(serve(flag.Arg(0), *port, *verbose))
}

func serve(file string, port int, verbose bool) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	script, err := scripted.Parse(data)
	if err != nil {
		return err
	}
	server := scripted.New(script)
	server.Observe = func(r *scripted.Request) {
		if verbose {
			log.Print(r.Transcript())
		} else {
			log.Print(r.Summary())
		}
	}
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return err
	}
	home, err := os.MkdirTemp("", "scripted")
	if err != nil {
		return err
	}
	if err := scripted.WriteConfig(home, "http://"+listener.Addr().String()); err != nil {
		return err
	}
	fmt.Printf("export XDG_CONFIG_HOME=%s DSR_STATE_DIR=%s DEEPSEEK_API_KEY=%s\n", home, filepath.Join(home, "state"),
		scripted.Key("deepseek"))
	return http.Serve(listener, server)
}

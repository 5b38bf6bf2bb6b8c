// Command bench measures symbolserver beside its peers, and prints a table of
// ratios. The contenders take turns, so that a change in the machine's load
// falls on all of them, and each figure is the median of its rounds.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
)

var benchmarks = []struct {
	name, what string
	run        func(*bench)
}{
	{"build", "a whole index, against llvm-gsymutil and symbolic", (*bench).build},
	{"batch", "100,000 frames on the command line, against llvm-symbolizer", (*bench).batch},
	{"dropin", "starting the drop-in for 30 addresses, against llvm-symbolizer", (*bench).dropIn},
	{"first", "the first answer over HTTP, against samply", (*bench).firstAnswer},
	{"warm", "warm requests, against samply and a bare handler", (*bench).warm},
	{"busy", "warm requests while a large module is indexed", (*bench).busy},
	{"growth", "larger files, stores and requests", (*bench).growth},
}

// bench is one run.
type bench struct {
	program string
	inputs  string
	scratch string
	servers []*server
	table   table
}

func main() {
	log.SetFlags(0)
	b := new(bench)
	flag.StringVar(&b.program, "program", "symbolserver", "the binary to measure")
	flag.StringVar(&b.inputs, "inputs", "", "the folder that fetch.sh filled")
	bare := flag.String("bare", "", "be the bare handler, and reply with this file")
	flag.Usage = func() {
		log.Println("usage: bench/run.sh [BENCHMARK]…")
		for _, benchmark := range benchmarks {
			log.Printf("  %-8s %s", benchmark.name, benchmark.what)
		}
	}
	flag.Parse()
	if *bare != "" {
		log.Fatal(serveBare(flag.Arg(0), *bare))
	}
	if err := b.run(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(names []string) (err error) {
	b.scratch = must(os.MkdirTemp("", "symbolserver-bench-"))
	defer func() {
		b.stopServers()
		_ = os.RemoveAll(b.scratch)
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		b.table.print(os.Stdout)
	}()
	for _, benchmark := range benchmarks {
		if len(names) == 0 || slices.Contains(names, benchmark.name) {
			log.Printf("measuring %s", benchmark.what)
			benchmark.run(b)
			b.stopServers()
		}
	}
	if len(b.table) == 0 {
		return fmt.Errorf("there is no benchmark called %q", names)
	}
	return nil
}

// folder returns a new, empty folder.
func (b *bench) folder() string { return must(os.MkdirTemp(b.scratch, "")) }

// check and must end the run: no figure is worth having after a step has failed.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

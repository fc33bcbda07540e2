// Bench times dcid beside the Python tools that do the same jobs, in one run, and prints the ratios.
//
//	DCID_PYTHON=$(../shared/peers/setup.sh) go run ./bench [-dir DIR] [NAME…]
//
// With no name it runs every benchmark. A name such as kinds stands for all kinds-….
package main

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/dcid/dcid/analysis"
)

// benchmarks holds each benchmark by name. Every area's file adds its own.
var benchmarks = map[string]func(*session){}

func main() {
	dir := flag.String("dir", "", "keep generated inputs in this `folder` for later runs")
	dcid := flag.String("dcid", "", "time this `binary` in place of a fresh build")
	flag.Parse()
	analysis.UseFastBLAS()
	if err := run(*dir, *dcid, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(dir, dcid string, names []string) (err error) {
	if names, err = choose(names); err != nil {
		return err
	}
	if dir == "" {
		if dir, err = os.MkdirTemp("", "dcid-bench"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
	}
	s, err := newSession(dir, dcid)
	if err != nil {
		return err
	}
	fmt.Printf(rowFormat, "job", "dcid", "against", "ratio", "goal")
	for _, name := range names {
		if failure := s.try(benchmarks[name]); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, failure))
		}
	}
	return err
}

// choose lists the benchmarks that the names stand for.
func choose(names []string) (chosen []string, err error) {
	all := slices.Sorted(maps.Keys(benchmarks))
	if len(names) == 0 {
		return all, nil
	}
	for _, name := range names {
		area := []string{name}
		if benchmarks[name] == nil {
			area = slices.DeleteFunc(slices.Clone(all), func(other string) bool { return !strings.HasPrefix(other, name+"-") })
		}
		if len(area) == 0 {
			return nil, fmt.Errorf("no benchmark %q; there are %s", name, strings.Join(all, ", "))
		}
		chosen = append(chosen, area...)
	}
	return chosen, nil
}

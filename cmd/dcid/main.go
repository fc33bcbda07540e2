// Command dcid finds the signal that two traits share in images or brain scans.
package main

import (
	"os"

	"github.com/dcid/dcid/cli"
	"github.com/dcid/dcid/stages"
)

func main() { os.Exit(cli.Main(stages.Kinds)) }

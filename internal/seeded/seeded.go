// Package seeded makes the property tests that import it draw the same cases
// every time. RAPID_SEED or -rapid.seed picks others.
package seeded

import (
	"flag"
	"os"

	_ "pgregory.net/rapid" // which defines the flag
)

func init() {
	if os.Getenv("RAPID_SEED") == "" {
		_ = flag.Set("rapid.seed", "1") // a valid number for a flag that exists
	}
}

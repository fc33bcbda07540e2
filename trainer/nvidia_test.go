package trainer

import (
	"fmt"
	"strings"
	"testing"
)

func TestThePluginFitsTheDriverAndTheOldestCard(t *testing.T) {
	for cards, want := range map[string]string{
		"580.65.06, 9.0\n":                 "cuda13 true",
		"580.65.06, 8.0\n580.65.06, 7.0\n": "cuda12 false",
		"535.104.05, 8.0\n":                "cuda12 true",
		"580.65.06, 7.5\n":                 "cuda13 false",
		"470.57.02, 8.0\n":                 "needs driver 525",
		"580.65.06, [N/A]\n":               "in place of",
		"":                                 "no GPU",
	} {
		n, err := parseNvidia(cards)
		plugin := ""
		if err == nil {
			plugin, err = n.plugin()
		}
		if got := fmt.Sprint(plugin, " ", n.hasBF16(), " ", err); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", cards, got, want)
		}
	}
}

func TestAJobWithAGPUUsesTheCPUOnlyIfAsked(t *testing.T) {
	t.Setenv("SLURM_JOB_GPUS", "0")
	if d, err := Open("", func() int { return 1 }); err == nil && d.String() != GPUBackend || err != nil && !strings.Contains(err.Error(), "--backend cpu") {
		t.Errorf("got %v, %v", d, err)
	}
	d, err := Open("cpu", func() int { return 1 })
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	if err := d.Try(); err != nil {
		t.Error(err)
	}
}

package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/dcid/dcid/export"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/console"
	"github.com/dcid/dcid/pipeline/manifest"
	"github.com/dcid/dcid/report"
)

// An outcome is what `dcid run` prints at its end.
type outcome struct {
	Ran     int     `json:"ran"`
	Cached  int     `json:"cached"`
	Failed  int     `json:"failed"`
	Skipped int     `json:"skipped"`
	Seconds float64 `json:"seconds"`
	exportFolder
	// Errors are by step.
	Errors map[string]string `json:"errors,omitempty"`
	stageResults

	plan *pipeline.Plan
}

// An exportFolder names the folder, if one was written, and the page in it.
type exportFolder struct {
	Out    string `json:"out,omitempty"`
	Report string `json:"report,omitempty"`
}

func newExportFolder(out string) exportFolder {
	if out == "" {
		return exportFolder{}
	}
	return exportFolder{out, filepath.Join(out, report.File)}
}

// stageResults are what a program needs to read each stage.
type stageResults struct {
	// Results has the printed rows.
	Results map[string][]map[string]any `json:"results"`
	// Files has each file's path in the store, or nil for one that `dcid get` must write.
	Files map[string]map[string]*string `json:"files"`
	pipeline.Index
}

func newStageResults(index pipeline.Index, outputs []pipeline.Output) stageResults {
	r := stageResults{map[string][]map[string]any{}, map[string]map[string]*string{}, index}
	for _, output := range outputs {
		if len(output.Cells) == 0 {
			continue
		}
		r.Files[output.Stage] = map[string]*string{}
		for name, path := range export.Files(output) {
			if r.Files[output.Stage][name] = nil; path != "" {
				r.Files[output.Stage][name] = &path
			}
		}
		summary := output.Summary()
		for _, values := range summary.Rows {
			row := map[string]any{}
			for i, value := range values {
				if x, ok := value.(float64); ok && (math.IsNaN(x) || math.IsInf(x, 0)) {
					value = nil
				}
				row[summary.Columns[i]] = value
			}
			r.Results[output.Stage] = append(r.Results[output.Stage], row)
		}
	}
	return r
}

func newOutcome(plan *pipeline.Plan, out string, took time.Duration) *outcome {
	return &outcome{
		Ran: plan.Count(pipeline.Ran), Cached: plan.Count(pipeline.Cached),
		Failed: plan.Count(pipeline.Failed), Skipped: plan.Count(pipeline.Skipped),
		Seconds: took.Seconds(), exportFolder: newExportFolder(out), plan: plan,
	}
}

func (o *outcome) print(asJSON bool) error {
	if asJSON {
		o.fillDetails()
		return printJSON(o)
	}
	console.Results(os.Stdout, o.plan.Outputs())
	fmt.Printf("%d ran, %d cached, %d failed", o.Ran, o.Cached, o.Failed)
	if o.Skipped > 0 {
		fmt.Printf(", %d skipped", o.Skipped)
	}
	fmt.Printf(" in %s\n", console.Duration(time.Duration(o.Seconds*float64(time.Second))))
	switch {
	case o.Out != "" && o.Failed > 0:
		fmt.Printf("Exported only what finished to %s\n", o.Out)
	case o.Failed > 0:
		fmt.Println("Nothing was exported")
	case o.Out != "":
		fmt.Printf("Exported to %s\n", o.Out)
	}
	if o.Report != "" {
		fmt.Printf("Report: %s\n", o.Report)
	}
	return nil
}

func (o *outcome) fillDetails() {
	o.Errors, o.stageResults = map[string]string{}, newStageResults(o.plan.Index(), o.plan.Outputs())
	for _, step := range o.plan.Failures() {
		o.Errors[step.String()] = step.Err.Error()
	}
}

// exit is nil if no step failed. It blames the manifest if every failure does.
func (o *outcome) exit() error {
	if o.Failed == 0 {
		return nil
	}
	for _, step := range o.plan.Failures() {
		if _, mistake := errors.AsType[*manifest.Error](step.Err); !mistake {
			return &statusError{status: statusFailed}
		}
	}
	return &statusError{status: statusWrongCall}
}

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

package report_test

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"image"
	"image/png"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dcid/dcid/export"
	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/nifti"
	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/report"
	"github.com/dcid/dcid/stages"
	"github.com/dcid/dcid/stages/artifact"
)

// markup is a name that would be an element if it were not escaped.
const markup = "<marquee>&fat</marquee>"

const featureStudy = `
params: {other: volume}
stages:
  cohort: {run: load_table, path: cohort.csv}
  b1: {run: load_features, path: cohort.csv, columns: [z, p1]}
  b2: {run: load_features, path: cohort.csv, columns: [z, p2]}
  split: {run: split, data: cohort, test: 0.4}
  y1: {run: target, data: cohort, split: split, value: "` + markup + `"}
  y2: {run: target, data: cohort, split: split, value: $other}
  pairs: {run: cca, a: b1, b: b2, split: split}
  z: {run: shared, cca: pairs, y1: y1, y2: y2}
  psi: {run: surrogate, shared: z}
  score: {run: icm, shared: z, data: cohort, z: z, private: [p1, p2]}`

func newStudy(t *testing.T) *pipelinetest.Study {
	study, random := pipelinetest.New(t, stages.Kinds), rand.New(rand.NewPCG(1, 1))
	lines := []string{"id,z,p1,p2,volume,noise," + markup, markup + ",0,0,0,0,0,"}
	for row := range 400 {
		z, p1, p2 := random.NormFloat64(), random.NormFloat64(), random.NormFloat64()
		lines = append(lines, fmt.Sprintf("s%d,%v,%v,%v,%v,%v,%v", row, z, p1, p2, z+p2, random.NormFloat64(), z+p1))
	}
	study.Write("cohort.csv", strings.Join(lines, "\n"))
	return study
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write exports a run with its report, and returns the folder and the page.
func write(t *testing.T, result *pipelinetest.Result, format string) (dir, page string) {
	t.Helper()
	dir = t.TempDir()
	must(t, export.Write(t.Context(), export.Request{
		Dir: dir, Format: format, Outputs: result.Plan.Outputs(), Bundles: []export.Bundle{report.Bundle(t.Context(), result.Plan, format, "results")},
	}))
	data, err := os.ReadFile(filepath.Join(dir, report.File))
	must(t, err)
	return dir, string(data)
}

func checkSays(t *testing.T, page string, phrases ...string) {
	t.Helper()
	text := html.UnescapeString(page)
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("the page does not say %q", phrase)
		}
	}
}

// checkFigures compares the saved plots with the names, and reads each as XML.
func checkFigures(t *testing.T, dir, want string) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(dir, "figures", "*.svg"))
	var names []string
	for _, path := range paths {
		data, err := os.ReadFile(path)
		decoder := xml.NewDecoder(bytes.NewReader(data))
		for err == nil {
			_, err = decoder.Token()
		}
		if !errors.Is(err, io.EOF) || bytes.Contains(data, []byte("NaN")) || bytes.Contains(data, []byte("<marquee")) {
			t.Errorf("%s is no sound SVG: %v", path, err)
		}
		names = append(names, strings.TrimSuffix(filepath.Base(path), ".svg"))
	}
	if got := strings.Join(names, " "); got != want {
		t.Errorf("the figures are %s\nwant %s", got, want)
	}
}

func TestTheVerdictLeads(t *testing.T) {
	study := newStudy(t)
	dir, page := write(t, study.Run(featureStudy), "parquet")
	checkSays(t, page, "<h1>"+markup+" and volume share a signal</h1>", "Left out 1 with no value of "+markup)
	checkFigures(t, dir, "pairs-correlations psi-correlations-psi2 psi-correlations psi-scatter-psi2 psi-scatter psi-variance-psi2 psi-variance score-icm")
	if outside := regexp.MustCompile(`src="[^d]|<script|<link|<marquee|url\(`).FindString(page); outside != "" {
		t.Errorf("the page has %s", outside)
	}

	dir, page = write(t, study.Run(featureStudy, "other=noise"), "parquet")
	checkSays(t, page, "<h1>No shared signal was found between")
	checkFigures(t, dir, "pairs-correlations psi-correlations-psi2 psi-correlations score-icm")

	result, _ := study.Try(featureStudy, "other=0 * noise")
	_, page = write(t, result, "parquet")
	checkSays(t, page, "Some steps failed", "does not vary", "<h1>This run gives no verdict")

	_, page = write(t, study.Run("stages: {cohort: {run: load_table, path: cohort.csv}}"), "parquet")
	checkSays(t, page, "<h1>The results of study")
}

func TestFlaggedScansComeFirst(t *testing.T) {
	study := pipelinetest.New(t, stages.Kinds)
	for k, id := range []string{"a&b", "c", "d"} {
		scan := &volume.Volume{Lattice: volume.Upright([3]int{4, 4, 4}, [3]float64{1, 1, 1}, [3]float64{}), Data: make([]float32, 64)}
		scan.Data[21] = float32(k)
		must(t, artifact.WriteVolume(filepath.Join(study.Dir, id+".nii.gz"), scan, nifti.Frame{}))
	}
	_, page := write(t, study.Run("stages: {cohort: {run: load_nifti, images: '{id}.nii.gz'}, scans: {run: downsample, data: cohort, shape: [4, 4, 4]}}"), "parquet")
	_, first, _ := strings.Cut(page, "<h2")
	first, _, _ = strings.Cut(first, "<h2")
	checkSays(t, first, "Flagged scans: 1", "<b>a&b</b>", ">blank<", "left out", "<img")
}

func TestSweeps(t *testing.T) {
	sweep := strings.NewReplacer(
		"params: {other: volume}", "matrix: {other: [volume, noise], seed: [1, 2, 3], x: [z, p1], given: [p2, noise]}",
		"test: 0.4", "test: 0.4, seed: $seed", "shared: z}", "shared: z, over: [seed]}",
	).Replace(featureStudy) + "\n  d: {run: dcor, x: cohort, x_columns: $x, y: cohort, y_columns: $given, permutations: 0}"
	dir, page := write(t, newStudy(t).Run(sweep), "parquet")
	checkSays(t, page, "<h1>A shared signal was found in 1 of 2 tests</h1>", "psi other=volume")
	checkFigures(t, dir, "d-dcor icm-sweep-2 icm-sweep pairs-correlations psi-correlations-psi2 psi-correlations psi-scatter-psi2 psi-scatter psi-variance-psi2 psi-variance score-icm")
}

func TestASummaryPlotsItsMethods(t *testing.T) {
	sweep := "matrix: {truth: [z, z + p1], level: [1, 2]}" + strings.Replace(featureStudy, "z: z,", "z: $truth,", 1) + `
  bars:  {run: summary, scores: &methods {"` + markup + `": score, again: score}, over: [truth, level], scenario: truth, repeats: level}
  lines: {run: summary, scores: *methods, over: [truth, level], scenario: truth, along: level}`
	dir, _ := write(t, newStudy(t).Run(sweep), "parquet")
	checkFigures(t, dir, "bars-icm icm-sweep lines-icm pairs-correlations psi-correlations-psi2 psi-correlations psi-scatter-psi2 psi-scatter psi-variance-psi2 psi-variance score-icm")
}

func TestALargeSweepGivesASmallPage(t *testing.T) {
	seeds := strings.ReplaceAll(fmt.Sprint(rand.New(rand.NewPCG(1, 1)).Perm(50)), " ", ", ")
	sweep := strings.NewReplacer("stages:", "matrix: {seed: "+seeds+"}\nstages:", "test: 0.4", "test: 0.4, seed: $seed").Replace(featureStudy)
	_, page := write(t, newStudy(t).Run(sweep), "parquet")
	checkSays(t, page, "of 50 tests", "Shown: 40 of 50 cells", "Shown: 30 of 50 fits")
	if len(page) > 2<<20 {
		t.Errorf("the page has %d bytes", len(page))
	}
}

func TestThePythonLinesRun(t *testing.T) {
	result := newStudy(t).Run(featureStudy + "\nexport: [b1, psi]")
	script := "import os\n"
	for _, format := range export.Formats {
		dir, page := write(t, result, format)
		lines := html.UnescapeString(regexp.MustCompile(`(?s)<pre id="python">(.*?)</pre>`).FindStringSubmatch(page)[1])
		script += fmt.Sprintf("os.chdir(%q)\n%s\nassert psi_verdict.found[0] and len(b1_features) == 401\ndel psi_verdict\n", dir, lines)
	}
	testenv.Python(t, script)
}

func chromium(t *testing.T, args ...string) []byte {
	program, err := exec.LookPath("chromium")
	if err != nil {
		testenv.Missing(t, "needs Chromium: %v", err)
	}
	flags := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(),
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	out, err := exec.CommandContext(t.Context(), program, append(flags, args...)...).Output()
	must(t, err)
	return out
}

func TestChromiumDrawsThePageAlone(t *testing.T) {
	study := newStudy(t)
	_, page := write(t, study.Run(featureStudy+`
  scenes: {run: render_shapes, count: 300}
  halves: {run: split, data: scenes}
  size: {run: target, data: scenes, split: halves, value: scale}
  net: {run: train, data: scenes, split: halves, target: size, epochs: 2}`), "parquet")
	checkSays(t, page, "Shown: 42 of 300 images", "figures/net-learning.svg", "figures/net-predicted.svg")
	alone, screenshot := study.Write("alone/report.html", page), filepath.Join(study.Dir, "page.png")
	dom := string(chromium(t, "--dump-dom", "--window-size=1200,4000", "--screenshot="+screenshot, "file://"+alone))
	if !strings.Contains(dom, "<h1>&lt;marquee&gt;&amp;fat&lt;/marquee&gt; and volume") || strings.Contains(regexp.MustCompile(`="[^"]*"`).ReplaceAllString(dom, ""), "<marquee") {
		t.Error("a name did not stay text")
	}
	data, err := os.ReadFile(screenshot)
	must(t, err)
	picture, err := png.Decode(bytes.NewReader(data))
	must(t, err)
	if n := countOrange(picture); n < 1000 {
		t.Errorf("only %d pixels have the orange that plots alone use", n)
	}
}

func countOrange(picture image.Image) (n int) {
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			if r, g, b, _ := picture.At(x, y).RGBA(); r>>8 == 213 && g>>8 == 94 && b == 0 {
				n++
			}
		}
	}
	return n
}

package manifest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	_ "github.com/dcid/dcid/internal/seeded"
)

// setting is the value that stage s gives to v, in the sweep's first combination.
func setting(text string, overrides ...string) (*Value, error) {
	m, err := Parse("m.yaml", []byte(text), "/study", overrides)
	if err != nil {
		return nil, err
	}
	sweep, err := m.Sweep()
	if err != nil {
		return nil, err
	}
	return sweep.Scope(sweep.Combinations[0]).Substitute(m.Stages[0].Settings.Get("v"))
}

const header = `
params: {n: 3, list: [1, b], map: {x: {y: 0.5}}, name: scan, both: "$name-$n", none: null}
matrix: {axis: [first, second], pair: [{a: 1}]}
stages:
  s:
    run: k
    v: `

func TestValues(t *testing.T) {
	for _, c := range []struct {
		written, override string
		want              any
	}{
		{"007", "", "007"}, {"no", "", "no"}, {`"3"`, "", "3"}, {"1e-3", "", 0.001}, {"64_000", "", int64(64000)},
		{"TRUE", "", true}, {"02:00:00", "", "02:00:00"}, {"23100-2.0", "", "23100-2.0"}, {"0x10", "", "0x10"}, {"!!str 5", "", "5"},
		{"$n", "", int64(3)}, {"$list", "", []any{int64(1), "b"}}, {"$map.x.y", "", 0.5}, {"$none", "", nil},
		{"$name.csv", "", "scan.csv"}, {"${name}s", "", "scans"}, {"$both", "", "scan-3"}, {"$axis$name", "", "firstscan"},
		{"$$n costs 5$", "", "$n costs 5$"}, {"$axis $$n", "", "first $n"}, {"[$pair.a, $n]", "", []any{int64(1), int64(3)}},
		{"$both", "name=a$n", "a$n-3"}, {"$axis-$name", "name=$$axis", "first-$$axis"}, {"$name", "name=a, b: #c", "a, b: #c"},
		{"$name", "name={id}.nii", "{id}.nii"}, {"$list", "list=4,max(a,b)", []any{int64(4), "max(a,b)"}},
		{"$none", "none=[1, 2]", []any{int64(1), int64(2)}}, {"$axis", "axis=x,y", "x"}, {"$axis", "axis=z", "z"},
		{"$list", "list=4, 5,", []any{int64(4), int64(5)}}, {"${map.$name.y}", "name=x", 0.5},
		{"1", "s.v=2", int64(2)}, {"{a: 1}", "s.v.b=2", map[string]any{"a": int64(1), "b": int64(2)}},
		{"[&x {a: 1, b: 1}, {<<: *x, b: 2}]", "", []any{map[string]any{"a": int64(1), "b": int64(1)}, map[string]any{"a": int64(1), "b": int64(2)}}},
	} {
		var overrides []string
		if c.override != "" {
			overrides = []string{c.override}
		}
		if v, err := setting(header+c.written, overrides...); err != nil || !reflect.DeepEqual(v.Go(), c.want) {
			t.Errorf("%s with %q: got %v, %v; want %#v", c.written, c.override, v, err, c.want)
		}
	}
}

func TestPathsStartWhereTheyWereWritten(t *testing.T) {
	here, _ := os.Getwd()
	home, _ := os.UserHomeDir()
	study, _ := filepath.Abs("/study")
	for _, c := range [][3]string{
		{"$name/a", "n=1", filepath.Join(study, "scan/a")}, {"$name/a", "name=b", filepath.Join(here, "b/a")},
		{"a/$name", "name=b", filepath.Join(study, "a/b")}, {"$axis/a", "axis=b", filepath.Join(here, "b/a")},
		{`..\a\b`, "n=1", filepath.Join(study, "../a/b")}, {"$name/a", "name=~/b", filepath.Join(home, "b/a")},
	} {
		if v, err := setting(header+c[0], c[1]); err != nil || v.Absolute() != c[2] {
			t.Errorf("%s with %s: got %v, %v; want %s", c[0], c[1], v, err, c[2])
		}
	}
}

func TestAsEditorsSaveIt(t *testing.T) {
	clean := header + "Größe"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"), "BOM": "\ufeff" + clean, "UTF-16": utf16,
		"markers": "%YAML 1.2\n---" + clean + "\n...\n", "comment": "# \xe4\n---" + clean + "  # b\n\n", "no-break spaces": strings.ReplaceAll(clean, "  ", "\u00a0\u00a0"),
	} {
		if v, err := setting(text); err != nil || v.Text != "Größe" {
			t.Errorf("%s: got %v, %v", name, v, err)
		}
	}
}

func TestMistakes(t *testing.T) {
	const stages = "\nstages: {s: {run: k, v: 1}}"
	aliases, params, text := "params:\n  p0: &p0 [a, a]", "params:\n  p0: [a, a]", "params:\n  p0: aa"
	for i := range 30 {
		aliases += fmt.Sprintf("\n  p%d: &p%[1]d [*p%d, *p%[2]d]", i+1, i)
		params += fmt.Sprintf("\n  p%d: [$p%d, $p%[2]d]", i+1, i)
		text += fmt.Sprintf("\n  p%d: $p%d$p%[2]d", i+1, i)
	}
	for _, c := range [][2]string{
		{"", "m.yaml: a manifest is a YAML mapping"},
		{"stage: {}", `m.yaml:1:1: no section "stage"; did you mean "stages"?`},
		{"stages:\n\ts: {run: k}", "indent with spaces"},
		{"stages:\n  s: {run: k}\n  s: {run: k}", "m.yaml:3:3:"},
		{stages + "\n---" + stages, "a second document"},
		{header + "*.nii", "needs quotes"},
		{header + "$nme", `m.yaml:7:8: no parameter or axis "nme"; did you mean "name"?`},
		{header + "$map.z", `no field "z"`},
		{header + "a$list", "is a list, which cannot stand inside text"},
		{header + "$none/a", "give it a value with --set none="},
		{"params: {a: $b, b: $a}" + stages, "refers to itself"},
		{"params: {a: 1}\nmatrix: {a: [1]}" + stages, "both a parameter and an axis"},
		{"params: {my-data: 1}" + stages, "only letters, digits and _"},
		{"matrix: {a: []}" + stages, "has no values"},
		{"matrix: {a: [1, 1.0]}" + stages, "has the value 1.0 twice"},
		{"matrix: {seed: [1]}\nwhere: sed > 1" + stages, `m.yaml:2:8: where: no parameter or axis "sed"; did you mean "seed"?`},
		{"matrix: {seed: [1, 2]}\nwhere: seed != '1'" + stages, "compares a number with text"},
		{"matrix: {site: ['1', b]}\nwhere: site not in [1, 2]" + stages, "compares a number with text"},
		{"matrix: {a: [1]}\nwhere: a + 1" + stages, "true or false"},
		{"matrix: {a: [1]}\nwhere: a > 1" + stages, "drops every combination"},
		{"params: {skip: x}\nmatrix: {a: [x, y]}\nwhere: a != \"$skip\"" + stages, "$skip in quotes is only text"},
		{"matrix: {a: [1]}\nwhere: a != 'Z\xfcrich'" + stages, "m.yaml:2:8: this text is not in UTF-8"},
		{"matrix:\n  seed: 1, 2" + stages, "as a list, [1, 2]"},
		{header + "1\n    w = 2", "with a colon and a space"},
		{header + "a\n      w: 2", "indented too far"},
		{"stages: {" + strings.Repeat("é", 65) + ": {run: k}}", "at most 64"},
		{"folder: [a, b]" + stages, "folder must be one path"},
		{aliases + stages, "aliases written out"},
		{params + stages, "parameters written out"},
		{text + stages, "longer than"},
		{"a: " + strings.Repeat("[", 100_000), "nest more than 32 deep"},
		{strings.Repeat("- ", 100_000), "nest more than 32 deep"},
		{strings.Repeat("a: 1\n", MaxNames+1), "at most 20000 names"},
		{strings.Repeat("#", MaxBytes+1), "at most 1048576 bytes"},
	} {
		_, err := setting(c[0])
		if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.60q:\n got %v\nwant %s", c[0], err, c[1])
		}
	}
	for override, want := range map[string]string{"nam=1": `--set nam=1: no parameter or axis "nam"; did you mean "name"?`, "n": "name=value", "x.v=1": `no stage "x"`} {
		if _, err := setting(header+"1", override); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", override, err, want)
		}
	}
}

func TestWhatChangesNothingGetsAWarning(t *testing.T) {
	const text = `
params: {idle: 1, spare: 1, limit: 3, size: a, sizes: {a: 1, b: 2}}
matrix: {seed: [1, 2], fold: [1, 2]}
where: fold < limit
stages: {s: {run: k, v: "$fold ${sizes.$size}"}}`
	m, err := Parse("m.yaml", []byte(text), "/study", []string{"idle=2", "limit=2", "size=b"})
	want := []string{"m.yaml:3:10: no stage uses $seed, so all its values give the same steps", "--set idle=2: nothing uses $idle, so this changes nothing"}
	if err != nil || !reflect.DeepEqual(m.Warnings, want) {
		t.Errorf("got %q, %v", m.Warnings, err)
	}
}

func TestAnyTextSurvivesWriting(t *testing.T) {
	awkward := rapid.StringOf(rapid.RuneFrom([]rune("ab1.0e-_ $${}[],:#'\"\\\n\t*&!|>%@`~é\u00a0")))
	rapid.Check(t, func(t *rapid.T) {
		v := Text(rapid.OneOf(awkward, rapid.String().Filter(func(s string) bool { return !strings.ContainsRune(s, utf8.RuneError) }), rapid.SampledFrom([]string{"null", "~", "-", "---", "...", ".inf", "<<"})).Draw(t, "text"))
		v.Quoted = rapid.Bool().Draw(t, "quoted")
		m := &Manifest{Folder: "/study", Stages: []Stage{{Name: "s", Run: Text("k"), Settings: &Value{Fields: []Field{{Name: "v", Value: v}}}}}}
		if got, err := setting(string(m.YAML())); err != nil || got.Text != v.Text || got.Go() != v.Go() {
			t.Fatalf("got %v, %v from\n%s", got, err, m.YAML())
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add(header + "[&x {a: $n}, {<<: *x}, '${map.x}']\nwhere: axis != name\nexport: s\nfolder: ..")
	f.Fuzz(func(t *testing.T, text string) {
		m, err := Parse("m.yaml", []byte(text), "/study", nil)
		if err == nil {
			_, err = m.Sweep()
		}
		if _, located := errors.AsType[*Error](err); err != nil && (!located || err.Error() == "") {
			t.Errorf("%v has no place", err)
		}
	})
}

package cli

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dcid/dcid/internal/testenv"
)

var project = os.DirFS(testenv.Root())

// A page is the README or one of the pages under docs/.
type page struct{ name, text string }

const tutorial = "docs/tutorial.md"

func readPage(t *testing.T, name string) page {
	text, err := fs.ReadFile(project, name)
	must(t, err)
	return page{name, string(text)}
}

func manual(t *testing.T) (pages []page) {
	names, _ := fs.Glob(project, "docs/*.md")
	for _, name := range append(names, "README.md") {
		pages = append(pages, readPage(t, name))
	}
	return pages
}

var (
	// code matches a fenced block, with its language, or a span in a sentence.
	code    = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```|`([^`]+)`")
	command = regexp.MustCompile(`^(?:[A-Z_]+=\S+ )*((?:dcid|go|just) .*?)(?: +#.*)?$`)
)

// commands lists the page's calls of dcid, go and just, in blocks and in sentences.
func (p page) commands() (all []string) {
	for _, match := range code.FindAllStringSubmatch(p.text, -1) {
		lines := strings.ReplaceAll(match[3], "\n", " ")
		if match[1] == "sh" {
			lines = strings.ReplaceAll(match[2], "\\\n", "")
		}
		for line := range strings.SplitSeq(lines, "\n") {
			// The store's marker file looks like a command.
			if found := command.FindStringSubmatch(line); found != nil && !strings.HasPrefix(line, "dcid store ") {
				all = append(all, strings.Replace(found[1], "go run ./cmd/dcid", "dcid", 1))
			}
		}
	}
	return all
}

// snippets lists the page's blocks of YAML that leave nothing out of a stage.
func (p page) snippets() (all []string) {
	for _, match := range code.FindAllStringSubmatch(p.text, -1) {
		if match[1] == "yaml" && strings.Contains(match[2], "run: ") && !strings.Contains(match[2], "…") {
			all = append(all, match[2])
		}
	}
	return all
}

var stagesSection = regexp.MustCompile(`(?m)^stages:`)

// manifests lists the snippets that are whole manifests.
func (p page) manifests() []string {
	return slices.DeleteFunc(p.snippets(), func(text string) bool { return !stagesSection.MatchString(text) })
}

func TestTheManualsStagesFitTheSchema(t *testing.T) {
	validate := newValidator(t)
	for _, page := range manual(t) {
		for _, text := range page.snippets() {
			if !stagesSection.MatchString(text) {
				text = "stages:\n  " + strings.ReplaceAll(text, "\n", "\n  ")
			}
			if err := validate(text); err != nil {
				t.Errorf("%s: %v", page.name, err)
			}
		}
	}
}

func TestTheManualsLinksLeadToFiles(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]+)[)#]`)
	for _, page := range manual(t) {
		for _, match := range link.FindAllStringSubmatch(page.text, -1) {
			if _, err := fs.Stat(project, path.Join(path.Dir(page.name), match[1])); err != nil {
				t.Errorf("%s: %v", page.name, err)
			}
		}
	}
}

// The commands of go and just are this suite itself, builds, or benchmarks of minutes.
// So they are not run, but all that they name must be there.
func TestTheManualsDeveloperCommandsNameWhatExists(t *testing.T) {
	for _, page := range manual(t) {
		for _, command := range page.commands() {
			for _, n := range namesIn(strings.Fields(strings.ReplaceAll(command, "'", ""))) {
				files, _ := fs.Glob(project, n.files)
				if !slices.ContainsFunc(files, func(file string) bool { return regexp.MustCompile(n.pattern).MatchString(readPage(t, file).text) }) {
					t.Errorf("%s shows `%s`, and no %s has %s", page.name, command, n.files, n.pattern)
				}
			}
		}
	}
}

// A name is a pattern that one of some files must hold.
type name struct{ files, pattern string }

func namesIn(words []string) (names []name) {
	if words[0] == "just" {
		names = append(names, name{"Justfile", `(?m)^` + words[1] + `[ :]`})
		for _, area := range words[2:] {
			if words[1] == "bench" && area[0] != '-' && area == strings.ToLower(area) {
				names = append(names, name{"bench/*.go", `"` + area + `[-"]`}) // An area stands for all names that start with it.
			}
		}
	}
	at := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "./") && word != "./..." })
	if words[0] != "go" || at < 0 {
		return names
	}
	files := path.Join(words[at], "*.go")
	for i, word := range words[:len(words)-1] {
		if prefix := map[string]string{"-run": "Test", "-bench": "Benchmark"}[word]; prefix != "" {
			for part := range strings.SplitSeq(words[i+1], "|") {
				names = append(names, name{files, `func ` + prefix + `\w*` + strings.TrimPrefix(part, prefix)})
			}
		}
	}
	return append(names, name{files, "package "})
}

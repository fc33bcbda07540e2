package pipeline

import (
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/dcid/dcid/pipeline/store"
)

// What goes into the hashes here is part of the stored format: a change makes
// every step in every user's store run again.

// canonicalSettings gives each setting that is in the key as text. One that was
// left out and has no default is absent, so a kind can gain such a setting
// without its old artifacts being lost.
func canonicalSettings(settings reflect.Value) map[string]string {
	texts := map[string]string{}
	for _, s := range SettingsOf(settings.Type()) {
		field := settings.FieldByIndex(s.index)
		unset := field.IsZero() || field.Kind() == reflect.Slice && field.Len() == 0
		if s.keyed && !s.edge && (!unset || s.Required || s.Default != nil) {
			texts[s.Name] = canonical(field, false)
		}
	}
	return texts
}

// canonical writes a setting's value. Text inside a list or a mapping is quoted.
func canonical(v reflect.Value, nested bool) string {
	text := func(s string) string {
		if nested {
			return strconv.Quote(s)
		}
		return s
	}
	switch FormOf(v.Type()) {
	case FormText:
		if spelt, ok := reflect.TypeAssert[Canonical](v); ok {
			return text(spelt.Canonical())
		}
		return text(v.String())
	case FormNumber:
		return strconv.FormatFloat(v.Float(), 'g', -1, 64)
	case FormParsed:
		pointer := reflect.New(v.Type())
		pointer.Elem().Set(v)
		return text(pointer.Interface().(Canonical).Canonical())
	case FormFile:
		return v.Interface().(File).identity()
	case FormPattern:
		return v.Interface().(Pattern).identity.String()
	case FormPointer:
		if v.IsNil() {
			return "null"
		}
		return canonical(v.Elem(), nested)
	case FormList:
		items := make([]string, v.Len())
		for i := range items {
			items[i] = canonical(v.Index(i), true)
		}
		return "[" + strings.Join(items, ", ") + "]"
	case FormMap, FormStruct:
		return canonicalMapping(v)
	case FormBool:
		return strconv.FormatBool(v.Bool())
	default:
		return fmt.Sprintf("%d", v.Interface())
	}
}

func canonicalMapping(v reflect.Value) string {
	var entries []string
	if v.Kind() == reflect.Struct {
		for name, text := range canonicalSettings(v) {
			entries = append(entries, name+": "+strconv.Quote(text))
		}
	} else {
		for key, value := range v.Seq2() {
			entries = append(entries, strconv.Quote(key.String())+": "+canonical(value, true))
		}
	}
	slices.Sort(entries)
	return "{" + strings.Join(entries, ", ") + "}"
}

// identity is what a key holds of a file. The extension is there because it can
// choose the reader.
func (f File) identity() string { return f.Digest.String() + strings.ToLower(filepath.Ext(f.Path)) }

// hash hashes all that a step is, with each input standing as the given digest.
func (s *Step) hash(purpose string, input func(edge) string) store.Key {
	h := store.NewHash().Add(purpose, s.Kind.Name, strconv.Itoa(s.Kind.Version), strconv.Itoa(len(s.settings)))
	for _, name := range slices.Sorted(maps.Keys(s.settings)) {
		h.Add(name, s.settings[name])
	}
	for _, e := range s.edges {
		h.Add(e.setting.Name, e.Label, strconv.Itoa(len(e.Over)))
		for _, over := range e.Over {
			h.Add(over.Axis, fmt.Sprintf("%T %[1]v", over.Value))
		}
		h.Add(input(e))
	}
	return store.Key(h.Digest())
}

// recipe names the step before anything has run.
func (s *Step) recipe() store.Key {
	return s.hash("recipe", func(e edge) string { return string(e.from.Recipe[:]) + strings.Join(e.reads, "\x00") })
}

// key names the step once its inputs exist.
func (s *Step) key() store.Key {
	return s.hash("key", func(e edge) string {
		read := e.input().Read
		return string(read[:])
	})
}

// input says what the edge reads of its finished step.
func (e edge) input() store.Input {
	input := store.Input{Edge: e.setting.Name, Key: e.from.Key, Read: e.from.withLineage(e.from.digest), Refer: e.setting.refer}
	if len(e.reads) == 0 {
		return input
	}
	parts := make(map[string]Digest, len(e.reads))
	for _, name := range e.reads {
		digest, ok := part(e.from.Record, name)
		if !ok {
			return input
		}
		parts[name] = digest
	}
	input.Read, input.Parts = e.from.withLineage(hashNamed(store.NewHash().Add("parts", e.from.Kind.Name), parts).Digest()), parts
	return input
}

// part finds the digest of a file, a declared part or a reference.
func part(r *store.Record, name string) (Digest, bool) {
	if digest, ok := r.Parts[name]; ok {
		return digest, true
	}
	if f, ok := r.Files[name]; ok {
		return f.Digest, true
	}
	if edge, ok := strings.CutPrefix(name, "ref/"); ok {
		return hashReferences(store.NewHash(), r, edge).Digest(), true
	}
	return Digest{}, false
}

// wholeDigest hashes an artifact's files, its other parts and what it refers to.
func wholeDigest(r *store.Record) Digest {
	files := make(map[string]Digest, len(r.Files))
	for name, f := range r.Files {
		files[name] = f.Digest
	}
	h := store.NewHash().Add("artifact", r.Kind)
	return hashReferences(hashNamed(hashNamed(h, files), r.Parts), r, "").Digest()
}

// hashReferences adds what the record refers to through one edge, or through all.
func hashReferences(h *store.Hash, r *store.Record, edge string) *store.Hash {
	for _, input := range r.Inputs {
		if input.Refer && (edge == "" || edge == input.Edge) {
			h.Add(input.Edge, string(input.Read[:]))
		}
	}
	return h
}

func hashNamed(h *store.Hash, digests map[string]Digest) *store.Hash {
	h.Add(strconv.Itoa(len(digests)))
	for _, name := range slices.Sorted(maps.Keys(digests)) {
		digest := digests[name]
		h.Add(name, string(digest[:]))
	}
	return h
}

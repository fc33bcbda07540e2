package model

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/npy"
)

// File is the name that a study exports its model under.
const File = "model.dcid"

// Format is the version of the file's layout: a zip archive of model.json and
// one float32 npy vector for each of vectors. Every earlier format is read too.
const Format = 2

const (
	descriptionName = "model.json"
	// mostBytes bounds a member of the archive.
	mostBytes = 2 << 30
)

type description struct {
	Format int `json:"format"`
	*Model
}

// A vector is some of a model's numbers, stored beside its description.
type vector struct {
	name   string
	size   int
	values *[]float32
}

func (m *Model) vectors() (all []vector) {
	for k, fit := range m.Fits() {
		for i := range fit.Sides {
			// The networks are numbered from 1, through all fits.
			w, number := &fit.Sides[i].Network.Weights, k*len(fit.Sides)+i+1
			all = append(all,
				vector{fmt.Sprintf("trained%d.npy", number), w.Trained.Size(), &w.Trained.Values},
				vector{fmt.Sprintf("running%d.npy", number), w.Running.Size(), &w.Running.Values})
		}
		for i := range fit.Readers {
			w, name := &fit.Readers[i].Weights, fmt.Sprintf("reader%d.%d", k+1, i+1)
			all = append(all, vector{name + "-trained.npy", w.Trained.Size(), &w.Trained.Values}, vector{name + "-running.npy", w.Running.Size(), &w.Running.Values})
		}
	}
	if m.Scans != nil && m.Scans.Recipe != nil {
		for _, part := range m.Scans.Parts() {
			all = append(all, vector{part.Name + ".npy", part.Lattice.Len(), part.Values})
		}
	}
	return all
}

// Write writes the model's file. The same model gives the same bytes.
func (m *Model) Write(w io.Writer) error {
	archive := zip.NewWriter(w)
	member, err := archive.Create(descriptionName)
	if err != nil {
		return err
	}
	if err := json.NewEncoder(member).Encode(description{Format, m}); err != nil {
		return err
	}
	for _, v := range m.vectors() {
		if member, err = archive.CreateHeader(&zip.FileHeader{Name: v.name}); err != nil {
			return err
		}
		if err := npy.Write(member, array.Float32, []int{v.size}, array.AsBytes(*v.values)); err != nil {
			return err
		}
	}
	return archive.Close()
}

// Read reads a model's file.
func Read(path string) (*Model, error) {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return nil, noModel(path)
	}
	archive, err := zip.OpenReader(path)
	if errors.Is(err, zip.ErrFormat) {
		return nil, fmt.Errorf("%s is not a dcid model, or is cut short; a study that exports its shared stage writes one, as model.dcid", path)
	} else if err != nil {
		return nil, err
	}
	defer archive.Close()
	m, err := decode(&archive.Reader)
	if err != nil {
		return nil, fmt.Errorf("the model %s cannot be used: %w", path, err)
	}
	return m, nil
}

// noModel points to a model in or near a path that is no file, since a sweep has one in the folder of each cell.
func noModel(path string) error {
	dir := filepath.Clean(strings.TrimSuffix(path, File))
	for _, pattern := range []string{File, "*/" + File, "*/*/" + File} {
		if found, _ := fs.Glob(os.DirFS(dir), pattern); len(found) > 0 {
			return fmt.Errorf("%s is not a model's file; name one, such as %s", path, filepath.Join(dir, found[0]))
		}
	}
	return fmt.Errorf("there is no model at %s; a study writes %s if its surrogate or shared stage is in `export`", path, File)
}

func decode(archive *zip.Reader) (*Model, error) {
	if slices.ContainsFunc(archive.File, func(f *zip.File) bool { return f.UncompressedSize64 > mostBytes }) {
		return nil, errors.New("a part of it is over the limit of 2 GiB")
	}
	text, err := fs.ReadFile(archive, descriptionName)
	if err != nil {
		return nil, err
	}
	d := description{Model: &Model{}}
	if err = json.Unmarshal(text, &d); d.Format > Format {
		return nil, fmt.Errorf("it has format %d, and this dcid reads format %d; use a newer dcid", d.Format, Format)
	} else if err != nil {
		return nil, err
	}
	if slices.Contains(d.Others, nil) {
		return nil, errInconsistent
	}
	for _, v := range d.vectors() {
		if err := v.read(archive); err != nil {
			return nil, fmt.Errorf("%s: %w", v.name, err)
		}
	}
	return d.Model, d.check()
}

func (v vector) read(archive *zip.Reader) error {
	data, err := fs.ReadFile(archive, v.name)
	if err != nil {
		return err
	}
	header, err := npy.ReadHeader(bytes.NewReader(data))
	if err != nil {
		return err
	}
	data = data[header.Offset:]
	if header.Type != array.Float32 || len(data) != 4*v.size {
		return fmt.Errorf("it does not hold %d float32 values", v.size)
	}
	*v.values = make([]float32, v.size)
	array.Decode(*v.values, data, header.Type)
	return nil
}

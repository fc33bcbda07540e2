package load

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// usualIDArrays are the names by which an array of ids is known.
var usualIDArrays = []string{table.ID, "ids", "participant_id"}

// findIDArray finds the array that holds the ids of another's rows, or nil. It
// looks beside that one, and then in the groups above: for the given name, the
// usual ones, and last for the only array that is named as ids are and holds distinct ones.
// Ids that cannot be used are an error, since rows would otherwise be taken by their numbers.
func findIDArray(ctx context.Context, file array.File, rows *array.Array, name string) (*array.Array, error) {
	for _, wanted := range append([]string{name}, usualIDArrays...) {
		for group := path.Dir(rows.Key); wanted != ""; group = path.Dir(group) {
			if key, ok := table.FindName(file.Names(), path.Join(group, wanted)); ok {
				a, err := file.Array(key)
				if err == nil && !isOneEach(a, rows) {
					if group != path.Dir(rows.Key) {
						break
					}
					err = fmt.Errorf("%s has the shape %s, and the %d rows of %q need an id each", a.Name, array.FormatShape(a.Shape), rows.Rows(), rows.Key)
				}
				return a, err
			}
			if group == "." {
				break
			}
		}
	}
	named := slices.DeleteFunc(idCandidates(ctx, file, rows), func(c idCandidate) bool {
		return !table.NamedAsLabel(strings.TrimSuffix(path.Base(c.Key), "s"))
	})
	if len(named) == 0 || name != "" || slices.ContainsFunc(named, named[0].differs) {
		return nil, nil
	}
	return named[0].Array, nil
}

func isOneEach(a, rows *array.Array) bool {
	return len(a.Shape) > 0 && a.Rows() == rows.Rows() && a.RowLen() == 1
}

// An idCandidate is an array with distinct text or whole numbers for the rows of another.
type idCandidate struct {
	*array.Array
	ids []string
}

func (c idCandidate) differs(other idCandidate) bool { return !slices.Equal(c.ids, other.ids) }

func idCandidates(ctx context.Context, file array.File, rows *array.Array) (candidates []idCandidate) {
	for _, key := range file.Names() {
		if a, err := file.Array(key); err == nil && key != rows.Key && isOneEach(a, rows) {
			if ids, err := readIDs(ctx, a); err == nil {
				candidates = append(candidates, idCandidate{a, ids})
			}
		}
	}
	return candidates
}

func readIDs(ctx context.Context, a *array.Array) ([]string, error) {
	ids, err := array.Strings(ctx, a)
	if err != nil {
		return nil, err
	}
	if err := table.New(table.Text(table.ID, ids)).CheckUnique(table.ID); err != nil {
		return nil, fmt.Errorf("%s: %w", a.Name, err)
	}
	return withoutPointZero(ids), nil
}

// idsInOrder reads the table that `ids` names, which has a row for each of an array's.
func (r *tableReader) idsInOrder(file pipeline.File, a *array.Array) ([]string, error) {
	t, one, err := r.rows([]pipeline.File{file})
	switch {
	case err != nil:
		return nil, err
	case one.id == "" || one.counted:
		return nil, pipeline.Errorf("id", "name the column of %s that holds the ids", file.Path)
	case !r.headerOnly && t.Len() != a.Rows():
		return nil, pipeline.Errorf("ids", "there are %d ids for the %d rows of %s; they must line up", t.Len(), a.Rows(), a.Name)
	}
	return t.IDs(), nil
}

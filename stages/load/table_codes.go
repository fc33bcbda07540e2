package load

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dcid/dcid/io/table"
)

// dropCodes empties the cells that hold a code for a missing value: one that
// `missing` lists, or one that can be nothing else. It leaves the keys alone.
func (r *tableReader) dropCodes(t *table.Table, keys []string) {
	var listed []string
	if r.Missing != nil {
		listed = *r.Missing
	}
	if r.headerOnly || r.Missing != nil && len(listed) == 0 {
		return
	}
	t.Replace(func(c table.Column) table.Column {
		if c.Name() == t.RowLabels() || slices.ContainsFunc(keys, func(key string) bool { return strings.EqualFold(key, c.Name()) }) {
			return c
		}
		if listed != nil {
			c = c.WithoutCodes(listed)
		}
		codes := table.Float64("", c.MissingCodes()).Strings()
		if len(codes) == 0 {
			return c
		}
		if note := fmt.Sprintf("%s in %s", strings.Join(codes, " and "), c.Name()); !slices.Contains(r.codes, note) {
			r.codes = append(r.codes, note)
		}
		return c.WithoutCodes(codes)
	})
}

package stages

import (
	"slices"

	"github.com/dcid/dcid/io/table"
)

// oneRow makes a table from names and values in turn.
func oneRow(namesAndValues ...any) *table.Table {
	var columns []table.Column
	for pair := range slices.Chunk(namesAndValues, 2) {
		switch name := pair[0].(string); value := pair[1].(type) {
		case bool:
			columns = append(columns, table.Bool(name, []bool{value}))
		case int:
			columns = append(columns, table.Int(name, []int{value}))
		case float64:
			columns = append(columns, table.Float64(name, []float64{value}))
		default:
			columns = append(columns, table.Text(name, []string{value.(string)}))
		}
	}
	return table.New(columns...)
}

// columnOf is a column that this package wrote, and so is there.
func columnOf(t *table.Table, name string) table.Column {
	c, err := t.Column(name)
	if err != nil {
		panic(err)
	}
	return c
}

func numbersOf(t *table.Table, name string) []float64 { return columnOf(t, name).Numbers() }

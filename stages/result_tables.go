package stages

import (
	"slices"

	"github.com/dcid/dcid/analysis"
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

// meanByID stacks tables and averages the named columns over the rows of one id.
// Other columns come from an id's first row.
func meanByID(tables []*table.Table, names ...string) *table.Table {
	if len(tables) == 1 {
		return tables[0]
	}
	all := table.Stack(tables...)
	numbers, count := analysis.Number(all.IDs())
	first, sizes := make([]int, count), make([]float64, count)
	for row, number := range slices.Backward(numbers) {
		first[number] = row
		sizes[number]++
	}
	result := all.Take(first)
	for _, name := range names {
		means := make([]float64, count)
		for row, value := range numbersOf(all, name) {
			means[numbers[row]] += value / sizes[numbers[row]]
		}
		result = result.With(table.Float64(name, means))
	}
	return result
}

package table

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"
	"github.com/apache/arrow/go/v17/parquet/schema"

	"github.com/dcid/dcid/internal/seq"
)

// ReadParquet reads the named columns of a Parquet file just as they were
// written, or all if none is named. Users' files go through [ReadFile].
func ReadParquet(path string, names ...string) (*Table, error) {
	return readParquet(path, names, false)
}

// ReadParquetHeader reads a Parquet file's columns, with their kinds and no rows.
func ReadParquetHeader(path string) (*Table, error) { return readParquet(path, nil, true) }

func readParquet(path string, names []string, headerOnly bool) (*Table, error) {
	return readPath(path, func(f *os.File) (*Table, error) {
		frame, pq, err := openParquet(f)
		if err != nil {
			return nil, err
		}
		fields, err := selectFields(frame.fields, names)
		if err != nil {
			return nil, err
		}
		columns, sweeper := make([]Column, len(fields)), newSweeper(frame.rows, len(fields))
		err = eachInParallel(len(fields), func(i int) error {
			field := frame.fields[fields[i]]
			if headerOnly {
				columns[i] = fromChunks(field, nil)
				return nil
			}
			var own bool
			if columns[i], own = readOwnPages(f, pq, fields[i], field); !own {
				chunks, err := frame.chunks(fields[i])
				if err != nil {
					return err
				}
				columns[i] = fromChunks(field, chunks)
			}
			if isLarge(frame.rows, len(fields)) {
				columns[i] = columns[i].compacted()
				sweeper.next()
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		return New(columns...), nil
	})
}

func openParquet(f *os.File) (dataFrame, *file.Reader, error) {
	pq, err := file.NewParquetReader(f)
	if err != nil {
		return dataFrame{}, nil, fmt.Errorf("not a whole Parquet file: %w", err)
	}
	r, err := pqarrow.NewFileReader(pq, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	if err != nil {
		return dataFrame{}, nil, err
	}
	frame := dataFrame{rows: int(pq.NumRows())}
	for i := range r.Manifest.Fields {
		frame.fields = append(frame.fields, describeField(pq, r.Manifest, i))
	}
	if metadata := pq.MetaData().KeyValueMetadata().FindValue("pandas"); metadata != nil {
		frame.pandas = *metadata
	}
	frame.chunks = func(field int) ([]arrow.Array, error) {
		chunks, err := readField(r, field)
		if err != nil {
			return nil, unreadableColumn(frame.fields[field].Name, err)
		}
		return chunks, nil
	}
	return frame, pq, nil
}

// describeField is a field with what the library leaves out: that it holds durations or UUIDs.
func describeField(pq *file.Reader, manifest *pqarrow.SchemaManifest, i int) arrow.Field {
	stored := &manifest.Fields[i]
	field := *stored.Field
	if origin := manifest.OriginSchema; origin != nil && origin.Field(i).Type.ID() == arrow.DURATION {
		field.Type = origin.Field(i).Type
	}
	if stored.IsLeaf() && pq.MetaData().Schema.Column(stored.ColIndex).LogicalType().Equals(schema.UUIDLogicalType{}) {
		field.Metadata = arrow.NewMetadata([]string{ipc.ExtensionTypeKeyName}, []string{uuidExtension})
	}
	return field
}

func readField(r *pqarrow.FileReader, field int) (_ []arrow.Array, err error) {
	defer recoverError(&err)
	if stored := &r.Manifest.Fields[field]; isSplit(r.ParquetReader(), stored) {
		return readSplit(r.ParquetReader(), stored)
	}
	column, err := r.GetColumn(context.Background(), field)
	if err != nil {
		return nil, err
	}
	chunks, err := column.NextBatch(r.ParquetReader().NumRows())
	if err != nil {
		return nil, err
	}
	return chunks.Chunks(), nil
}

// selectFields is the positions of the named fields, each once.
func selectFields(fields []arrow.Field, names []string) ([]int, error) {
	if len(names) == 0 {
		return seq.UpTo(len(fields)), nil
	}
	have := collect(len(fields), func(i int) string { return fields[i].Name })
	var selected []int
	for i, field := range Lookup(names, have) {
		if field < 0 {
			return nil, &NoColumnError{Name: names[i], Columns: have}
		}
		if !slices.Contains(selected, field) {
			selected = append(selected, field)
		}
	}
	return selected, nil
}

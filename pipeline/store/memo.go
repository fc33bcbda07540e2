package store

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// worthRemembering is the number of bytes above which a memo beats hashing
// again. Each file counts as at least openCost.
const (
	worthRemembering = 1 << 20
	openCost         = 32 << 10
)

// A Hashed is the outcome of hashing one source file.
type Hashed struct {
	File
	Err error
}

// HashSources hashes files outside the store, on all cores. It keeps a memo
// under the group's name, so that next time an unchanged file costs one stat.
// Before reading, it calls begin with the number of bytes to read, and reports
// them to the function that begin returns. It fails only when ctx ends.
func (s *Store) HashSources(ctx context.Context, group string, paths []string, begin func(total int64) func(int64)) ([]Hashed, error) {
	started := time.Now()
	note := "memo " + group
	memo := decodeMemo(s.Note(note))
	files := make([]Hashed, len(paths))
	inParallel(ctx, len(paths), func(i int) { files[i] = recall(memo, paths[i]) })

	var unknown []int
	var total int64
	for i, f := range files {
		if f.Err == nil && f.Digest == (Digest{}) {
			unknown = append(unknown, i)
			total += f.Size
		}
	}
	if len(unknown) == 0 {
		return files, ctx.Err()
	}
	count := begin(total)
	inParallel(ctx, len(unknown), func(n int) {
		f := &files[unknown[n]]
		f.File, f.Err = hashSource(paths[unknown[n]])
		count(f.Size)
	})
	if total+openCost*int64(len(paths)) > worthRemembering {
		_ = s.SetNote(note, encodeMemo(paths, files, started)) // A read-only store only loses time.
	}
	return files, ctx.Err()
}

// recall stats a file, and fills in its digest if the memo has it.
func recall(memo map[string]File, path string) Hashed {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return Hashed{Err: err}
	case info.IsDir():
		return Hashed{Err: fmt.Errorf("%s is a folder, not a file", path)}
	case !info.Mode().IsRegular():
		return Hashed{Err: fmt.Errorf("%s is a pipe or a device, not a file", path)}
	}
	stamp := stampOf(info)
	if known := memo[path]; known.Stamp == stamp {
		return Hashed{File: known}
	}
	return Hashed{Stamp: stamp}
}

// A memo entry is a file, the length of its path, then the path.
const memoHeader = fileBytes + 4

func encodeMemo(paths []string, files []Hashed, now time.Time) []byte {
	var data []byte
	for i, f := range files {
		if f.Digest != (Digest{}) && f.settled(now) && !inMemory(paths[i]) {
			data = binary.LittleEndian.AppendUint32(f.append(data), uint32(len(paths[i])))
			data = append(data, paths[i]...)
		}
	}
	return data
}

func decodeMemo(data []byte) map[string]File {
	memo := make(map[string]File, len(data)/(2*memoHeader))
	for len(data) >= memoHeader {
		end := min(len(data), memoHeader+int(binary.LittleEndian.Uint32(data[fileBytes:])))
		memo[string(data[memoHeader:end])] = decodeFile(data)
		data = data[end:]
	}
	return memo
}

// fileBytes is the size of a [File] in binary: the digest, then the stamp's four
// numbers, little-endian.
const fileBytes = 64

func (f File) append(data []byte) []byte {
	data = append(data, f.Digest[:]...)
	for _, n := range []uint64{uint64(f.Size), uint64(f.Modified), uint64(f.Changed), f.Inode} {
		data = binary.LittleEndian.AppendUint64(data, n)
	}
	return data
}

func decodeFile(data []byte) File {
	number := func(i int) uint64 { return binary.LittleEndian.Uint64(data[32+8*i:]) }
	return File{Digest(data), Stamp{int64(number(0)), int64(number(1)), int64(number(2)), number(3)}}
}

// inParallel calls do for 0 to n−1, until ctx ends. It uses more goroutines than
// cores, because on a network file system each mostly waits.
func inParallel(ctx context.Context, n int, do func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(n, max(8, runtime.GOMAXPROCS(0))) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				do(i)
			}
		})
	}
	workers.Wait()
}

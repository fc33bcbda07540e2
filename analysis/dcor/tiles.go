package dcor

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const (
	// side is the number of rows in a block. A tile, one block against another,
	// is 128 KiB, so that one for each variable stays in the second-level cache.
	side = 128
	// panel is the number of rows that are stored interleaved: one cache line.
	panel = 8
	// depth is the number of columns taken in one pass over a tile.
	depth = 192
)

type tile [side * side]float64

// A packed variable is laid out for the kernels, and padded to whole blocks.
type packed struct {
	rows, columns int
	// stride is the number of values from one panel to the next.
	stride int
	// values is indexed by panel, column, and row within the panel.
	values []float64
	norms  []float64
}

// pack lays out x's rows, in the given order if there is one.
func pack(x variable, order []int) *packed {
	n, d := x.Dims()
	padded := (n + side - 1) / side * side
	p := &packed{rows: n, columns: d, stride: d * panel, norms: make([]float64, padded)}
	if d%256 == 0 {
		p.stride += 64 * panel // or the panels of a block would compete for the same cache sets
	}
	p.values = make([]float64, padded/panel*p.stride)
	for k := range n {
		row := x.RawRowView(k)
		if order != nil {
			row = x.RawRowView(order[k])
		}
		dst, squares := p.values[p.at(k, 0):], 0.0
		for j, raw := range row {
			v := x.value(raw, j)
			dst[j*panel] = v
			squares += v * v
		}
		p.norms[k] = math.Sqrt(squares)
	}
	return p
}

func packAll(ctx context.Context, options Options, variables []variable) ([]*packed, error) {
	all := make([]*packed, len(variables))
	return all, options.forEach(ctx, len(variables), func(_, i int) { all[i] = pack(variables[i], nil) })
}

func (p *packed) at(row, column int) int { return row/panel*p.stride + column*panel + row%panel }

func (p *packed) blocks() int { return len(p.norms) / side }

// zeros is what a tile's sums of squares start from.
var zeros [panel * side]float64

// fill sets t to h between the rows of block i and those of block j, and to 0 for
// padding and for a row against itself.
func (p *packed) fill(t *tile, i, j int) {
	k := kernels
	for first := 0; first < p.columns; first += depth {
		columns := min(depth, p.columns-first)
		for c := 0; c < side; c += k.columns {
			b := &p.values[p.at(j*side+c, first)]
			for r := 0; r < side; r += k.rows {
				dst, src := &t[r*side+c], &t[r*side+c]
				if first == 0 {
					src = &zeros[0]
				}
				k.squares(dst, src, &p.values[p.at(i*side+r, first)], b, p.stride, columns)
			}
		}
	}
	k.roots(t, (*[side]float64)(p.norms[i*side:]), (*[side]float64)(p.norms[j*side:]))

	height, width := min(side, p.rows-i*side), min(side, p.rows-j*side)
	clear(t[height*side:])
	if i == j || width < side {
		for r := range height {
			clear(t[r*side+width : (r+1)*side])
			if i == j {
				t[r*side+r] = 0
			}
		}
	}
}

// A tileSums gathers the sums tile by tile. Each block of rows has places of its
// own to add to, so the order of additions does not depend on the threads.
type tileSums struct {
	variables []*packed
	// across and down are the sums of the tiles' rows and columns, by variable.
	across, down [][]float64
	// products is indexed by block, then by pair of variables.
	products [][]float64
}

func sumTiles(ctx context.Context, options Options, variables []*packed) (sums, error) {
	m, blocks := len(variables), variables[0].blocks()
	t := tileSums{variables, matrix(m, blocks*side), matrix(m, blocks*side), matrix(blocks, m*m)}
	scratch := make([][]tile, options.threads())
	// In round r, block i meets block i+r, around a ring. No two tiles of a round
	// share their rows or their columns, and half-way round every pair has met.
	for round := range blocks/2 + 1 {
		tiles := blocks
		if 2*round == blocks {
			tiles /= 2
		}
		err := options.forEach(ctx, tiles, func(thread, i int) {
			if scratch[thread] == nil {
				scratch[thread] = make([]tile, m)
			}
			t.add(scratch[thread], i, (i+round)%blocks)
		})
		if err != nil {
			return sums{}, err
		}
		options.advance(float64(2*tiles) / float64(blocks*(blocks+1)))
	}
	return t.total(), nil
}

func (t *tileSums) add(tiles []tile, i, j int) {
	for v, p := range t.variables {
		p.fill(&tiles[v], i, j)
		kernels.margins(&tiles[v], (*[side]float64)(t.across[v][i*side:]), (*[side]float64)(t.down[v][j*side:]))
		mirrored := 2.0
		if i == j { // The tile is its own mirror image. This is the first round.
			mirrored = 1
			clear(t.down[v][j*side:][:side])
		}
		for u := range v + 1 {
			t.products[i][u*len(tiles)+v] += mirrored * kernels.dot(&tiles[u], &tiles[v])
		}
	}
}

func (t *tileSums) total() sums {
	products := make([]float64, len(t.products[0]))
	for _, block := range t.products {
		floats.Add(products, block)
	}
	s := sums{products: mat.NewSymDense(len(t.variables), products)}
	for v, p := range t.variables {
		floats.Add(t.across[v], t.down[v])
		s.rows, s.norms = append(s.rows, t.across[v][:p.rows]), append(s.norms, p.norms[:p.rows])
	}
	return s
}

func matrix(rows, columns int) [][]float64 {
	m := make([][]float64, rows)
	for i := range m {
		m[i] = make([]float64, columns)
	}
	return m
}

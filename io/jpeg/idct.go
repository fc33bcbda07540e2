package jpeg

// A block has 8×8 coefficients, row after row, and a quantizer the factor of each.
type (
	block     [64]int16
	quantizer [64]int32
)

// reconstruct turns the block at a position, counted in blocks, into samples. It leaves the block empty.
func (c *component) reconstruct(b *block, x, y int) {
	dst := c.Pix[8*(y*c.Stride+x):][:7*c.Stride+8]
	if hasVectors {
		inverseDCTAVX2(&dst[0], c.Stride, b, c.quantizer)
	} else {
		inverseDCT(dst, c.Stride, b, c.quantizer)
	}
}

// inverseDCT is libjpeg's accurate integer transform: down the columns, keeping two bits after the point, and then along the rows.
func inverseDCT(dst []uint8, stride int, b *block, q *quantizer) {
	var rows [8][8]int32
	for x := range 8 {
		var column [8]int32
		for y := range column {
			column[y] = int32(b[8*y+x]) * q[8*y+x]
		}
		transform(&column)
		for y, v := range &column {
			rows[y][x] = (v + 1<<10) >> 11
		}
	}
	for y := range rows {
		transform(&rows[y])
		samples := (*[8]uint8)(dst[y*stride:])
		for x, v := range &rows[y] {
			samples[x] = uint8(min(max((v+128<<18+1<<17)>>18, 0), 255))
		}
	}
	*b = block{}
}

// transform is the inverse transform of eight values by Loeffler, Ligtenberg and Moschytz (1989),
// times √8. Its constants have 13 bits after the point.
func transform(v *[8]int32) {
	if v[1]|v[2]|v[3]|v[4]|v[5]|v[6]|v[7] == 0 {
		flat := v[0] << 13
		*v = [8]int32{flat, flat, flat, flat, flat, flat, flat, flat}
		return
	}
	sum, difference, turn := (v[0]+v[4])<<13, (v[0]-v[4])<<13, 4433*(v[2]+v[6])
	high, low := turn+6270*v[2], turn-15137*v[6]
	even0, even1, even2, even3 := sum+high, difference+low, difference-low, sum-high

	all := 9633 * (v[1] + v[3] + v[5] + v[7])
	z17, z35, z37, z15 := -7373*(v[1]+v[7]), -20995*(v[3]+v[5]), all-16069*(v[3]+v[7]), all-3196*(v[1]+v[5])
	odd0, odd1, odd2, odd3 := 12299*v[1]+z17+z15, 25172*v[3]+z35+z37, 16819*v[5]+z35+z15, 2446*v[7]+z17+z37

	v[0], v[1], v[2], v[3] = even0+odd0, even1+odd1, even2+odd2, even3+odd3
	v[7], v[6], v[5], v[4] = even0-odd0, even1-odd1, even2-odd2, even3-odd3
}

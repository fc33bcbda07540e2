package hdf5

// anyLevel stands for the level of a tree's root, which is not known beforehand.
const anyLevel = -1

// leaves calls visit with the key and the address of each thing that a version 1 B-tree indexes.
func (w *walk) leaves(node int64, keySize, wantLevel int, visit func(key *cursor, address int64) error) error {
	c := w.read(node, 8)
	c.expect("TREE")
	c.skip(1)
	level, count := c.int(1), c.int(2)
	if c.err != nil {
		return c.err
	}
	if wantLevel != anyLevel && level != wantLevel {
		return corrupt("a B-tree loops")
	}
	// The addresses of two siblings come before the entries.
	c = w.read(node+8+2*int64(w.addressSize), count*(keySize+w.addressSize))
	for c.err == nil && len(c.data) > 0 {
		key, child := &cursor{file: w.File, data: c.bytes(keySize)}, c.address()
		if level == 0 {
			c.err = visit(key, child)
		} else {
			c.err = w.leaves(child, keySize, level-1, visit)
		}
	}
	return c.err
}

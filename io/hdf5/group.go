package hdf5

import (
	"bytes"
	"path"
)

const maxPathBytes = 1024

// A link is a member of a group.
type link struct {
	name    string
	address int64  // of a hard link; undefined for one to another file
	target  string // of a soft link
}

// visit records the object if it is a dataset, and visits its members if it is
// a group. A group with several names is listed under the first.
func (w *walk) visit(name string, address int64, groups map[int64]bool) error {
	if groups[address] {
		return nil
	}
	if len(name) > maxPathBytes {
		return corrupt("a path is over %d bytes long", maxPathBytes)
	}
	messages, err := w.messages(address)
	if err != nil {
		return err
	}
	for _, m := range messages {
		if m.kind == layoutMessage {
			w.datasets[name] = address
			return nil
		}
	}
	groups[address] = true
	for _, m := range messages {
		links, err := w.links(m)
		if err != nil {
			return err
		}
		for _, l := range links {
			switch member := path.Join(name, l.name); {
			case path.IsAbs(member):
				return corrupt("a member of a group is named %q", l.name)
			case l.target != "":
				w.softLinks[member] = l.target
			case l.address == undefined:
				w.aliases[member] = undefined
			default:
				if err := w.visit(member, l.address, groups); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// links gives the links that one message holds.
func (w *walk) links(m message) ([]link, error) {
	switch m.kind {
	case symbolTableMessage:
		return w.symbolTable(m.address(), m.address())
	case linkMessage:
		return parseLink(m.cursor)
	case linkInfoMessage:
		m.skip(1)
		m.skip(8 * (m.int(1) & 1))
		if heap := m.address(); m.err == nil && heap != undefined {
			return w.denseLinks(heap, m.address())
		}
	}
	return nil, m.err
}

func parseLink(c *cursor) ([]link, error) {
	const hasOrder, hasType, hasCharset = 1 << 2, 1 << 3, 1 << 4
	c.skip(1)
	const hard, soft = 0, 1
	flags, kind := c.int(1), hard
	if flags&hasType != 0 {
		kind = c.int(1)
	}
	if flags&hasOrder != 0 {
		c.skip(8)
	}
	if flags&hasCharset != 0 {
		c.skip(1)
	}
	l := link{name: string(c.bytes(c.int(1 << (flags & 3)))), address: undefined}
	switch kind {
	case hard:
		l.address = c.address()
	case soft:
		l.target = string(c.bytes(c.int(2)))
	}
	return []link{l}, c.err
}

// symbolTable reads a group whose members hang from a B-tree, with their names in a heap.
func (w *walk) symbolTable(tree, heap int64) (links []link, err error) {
	const softLink = 2
	header := w.read(heap, 8+2*w.lengthSize+w.addressSize)
	header.expect("HEAP")
	header.skip(4)
	size := header.length()
	header.length()
	if header.err != nil {
		return nil, header.err
	}
	names := w.read(header.address(), size)
	if names.err != nil {
		return nil, names.err
	}
	text := func(offset int) string {
		text, _, _ := bytes.Cut(names.data[offset:min(offset+maxPathBytes+1, size)], []byte{0})
		w.budget -= int64(len(text))
		return string(text)
	}
	err = w.leaves(tree, w.lengthSize, anyLevel, func(_ *cursor, node int64) error {
		c := w.read(node, 8)
		c.expect("SNOD")
		c.skip(2)
		if count := c.int(2); c.err == nil {
			c = w.read(node+8, count*(w.lengthSize+w.addressSize+24))
		}
		for c.err == nil && len(c.data) > 0 {
			offset, address, kind := c.length(), c.address(), c.int(4)
			c.skip(4)
			target := c.int(4)
			c.skip(12)
			if offset < 0 || offset >= size || kind == softLink && target >= size {
				return corrupt("a name lies outside its group's heap")
			}
			l := link{name: text(offset), address: address}
			if kind == softLink {
				l.target = text(target)
			}
			links = append(links, l)
		}
		return c.err
	})
	return links, err
}

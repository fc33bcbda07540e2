package hdf5

// The types of header message that matter here.
const (
	dataspaceMessage    = 0x01
	linkInfoMessage     = 0x02
	datatypeMessage     = 0x03
	fillValueMessage    = 0x05
	linkMessage         = 0x06
	externalMessage     = 0x07
	layoutMessage       = 0x08
	filtersMessage      = 0x0b
	continuationMessage = 0x10
	symbolTableMessage  = 0x11
)

// A message is one entry of the header of a group or dataset.
type message struct {
	kind   int
	shared bool // its body is elsewhere
	*cursor
}

// objectFormat is how a header frames its messages.
type objectFormat struct {
	second bool // version 2, whose blocks have signatures and checksums
	// The widths of a message's type, and of what follows its flags.
	kindSize, extraSize int
}

// messages reads an object's header, with all its continuations.
func (w *walk) messages(address int64) ([]message, error) {
	format, first := w.firstBlock(address)
	var all []message
	for blocks := []*cursor{first}; len(blocks) > 0; blocks = blocks[1:] {
		c := blocks[0]
		for c.err == nil && len(c.data) >= format.kindSize+3+format.extraSize {
			kind, size, flags := c.int(format.kindSize), c.int(2), c.int(1)
			c.skip(format.extraSize)
			body := &cursor{file: w.File, data: c.bytes(size)}
			if kind == continuationMessage {
				blocks = append(blocks, w.continuation(body, format))
			} else if kind != 0 {
				all = append(all, message{kind, flags&2 != 0, body})
			}
		}
		if c.err != nil {
			return nil, c.err
		}
	}
	return all, nil
}

func (w *walk) firstBlock(address int64) (objectFormat, *cursor) {
	const hasOrder, hasPhases, hasTimes = 1 << 2, 1 << 4, 1 << 5
	c := w.readUpTo(address, 34)
	if len(c.data) > 0 && c.data[0] == 1 {
		c.skip(8)
		return objectFormat{kindSize: 2, extraSize: 3}, w.read(address+16, c.int(4))
	}
	start := len(c.data)
	c.expect("OHDR")
	c.skip(1)
	flags, format := c.int(1), objectFormat{second: true, kindSize: 1}
	if flags&hasOrder != 0 {
		format.extraSize = 2
	}
	if flags&hasTimes != 0 {
		c.skip(16)
	}
	if flags&hasPhases != 0 {
		c.skip(4)
	}
	size := c.int(1 << (flags & 3))
	if c.err != nil {
		return format, c
	}
	return format, w.read(address+int64(start-len(c.data)), size)
}

func (w *walk) continuation(body *cursor, format objectFormat) *cursor {
	address, size := body.address(), body.length()
	if !format.second {
		return w.read(address, size)
	}
	c := w.read(address, size-4) // less its checksum
	c.expect("OCHK")
	return c
}

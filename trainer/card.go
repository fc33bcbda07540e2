package trainer

import (
	"sync"
	"sync/atomic"
)

// A card is one GPU, which the networks that run on it share.
type card struct {
	running  sync.RWMutex
	resident atomic.Int64 // bytes of images that are kept on it
	stacks   stackQueue
}

// enter waits for the card and returns the function that leaves it. Small
// programs overlap, which fills the gaps between them. A large one fills the
// card by itself, and two might not fit in its memory.
func (c *card) enter(large bool) (leave func()) {
	if large {
		c.running.Lock()
		return c.running.Unlock
	}
	c.running.RLock()
	return c.running.RUnlock
}

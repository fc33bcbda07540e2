package trainer

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gomlx/compute"
)

// lanes is the most clients that a plugin starts. A client runs one program at
// a time on each card, and a small network's kernels leave most of a card idle.
const lanes = 4

// A plugin is an XLA plugin's clients and cards, which all networks in this process share.
type plugin struct {
	clients  [lanes]func() (compute.Backend, error)
	programs [lanes]programCache
	cards    []card

	mu    sync.Mutex
	users []int // of each card
}

// A card is one GPU.
type card struct {
	plugin   *plugin
	users    [lanes]int // of each lane, under the plugin's lock
	running  sync.RWMutex
	resident atomic.Int64 // bytes of images that are kept on it
}

func startPlugin(newClient func() (compute.Backend, error)) (*plugin, error) {
	p := &plugin{}
	for lane := range lanes {
		p.clients[lane] = sync.OnceValues(newClient)
	}
	first, err := p.clients[0]()
	if err != nil {
		return nil, err
	}
	p.cards, p.users = make([]card, first.NumDevices()), make([]int, first.NumDevices())
	for i := range p.cards {
		p.cards[i].plugin = p
	}
	return p, nil
}

// join counts one more user for the least used of some things.
func (p *plugin) join(users []int) (least int, leave func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	least = slices.Index(users, slices.Min(users))
	users[least]++
	return least, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		users[least]--
	}
}

// open puts the device on the least busy card. It takes the first lane, so
// that large networks share one client's memory and compiled programs.
func (p *plugin) open(d Device) (*Device, error) {
	number, leave := p.join(p.users)
	d.number, d.card = compute.DeviceNum(number), &p.cards[number]
	return d.onLane(0, leave)
}

// spread returns the device on its card's least busy lane. Close both.
func (d *Device) spread() (*Device, error) {
	return d.onLane(d.card.plugin.join(d.card.users[:]))
}

func (d *Device) onLane(lane int, leave func()) (*Device, error) {
	p, moved := d.card.plugin, *d
	backend, err := p.clients[lane]()
	if err != nil {
		leave()
		return nil, err
	}
	moved.backend, moved.programs, moved.release = backend, &p.programs[lane], leave
	return &moved, nil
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

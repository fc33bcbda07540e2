package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"time"
)

// ErrBusy means that a live session holds the lease.
var ErrBusy = errors.New("the same work is under way elsewhere")

// collectorLease is held while a collector chooses and takes away what it removes.
const collectorLease = "collector"

// A Lease keeps other processes from doing the same work. Results do not depend
// on it: if two do the work after all, the first commit wins.
//
// It is a file NAME.0, made exclusively. A dead holder's file is not removed, as
// two could do that at once, but outranked by NAME.1, and so on.
type Lease struct {
	session    *Session
	name       string
	generation int
}

// Lease takes the lease on a key, or returns [ErrBusy].
func (s *Session) Lease(key Key) (*Lease, error) { return s.lease(key.String()) }

func (s *Session) lease(name string) (*Lease, error) {
	for generation := 0; ; generation++ {
		path := s.leasePath(name, generation)
		err := s.writeTo(path, os.O_CREATE|os.O_EXCL, s.encoded)
		if err == nil {
			return s.confirm(&Lease{s, name, generation})
		}
		if !errors.Is(err, fs.ErrExist) {
			_ = os.Remove(path)
			return nil, err
		}
		if held, err := s.held(path); held || errors.Is(err, fs.ErrNotExist) {
			return nil, ErrBusy
		} else if err != nil {
			return nil, err
		}
	}
}

// confirm gives a new lease up again unless the files that it outranks are still there and dead.
// Another holder may have cleared them away meanwhile, and then the lowest is free for anyone.
func (s *Session) confirm(l *Lease) (*Lease, error) {
	for generation := range l.generation {
		if held, err := s.held(s.leasePath(l.name, generation)); held || err != nil {
			_ = os.Remove(s.leasePath(l.name, l.generation))
			return nil, ErrBusy
		}
	}
	return l, nil
}

// Release gives the lease up. Its own file goes last, so that none can succeed it while the others go.
func (l *Lease) Release() {
	for generation := range l.generation + 1 {
		_ = os.Remove(l.session.leasePath(l.name, generation)) // It lapses with the session anyway.
	}
}

// AwaitLease takes the lease on a key as soon as it is free.
func (s *Session) AwaitLease(ctx context.Context, key Key) (*Lease, error) {
	return s.awaitLease(ctx, key.String())
}

func (s *Session) awaitLease(ctx context.Context, name string) (*Lease, error) {
	for {
		if lease, err := s.lease(name); !errors.Is(err, ErrBusy) {
			return lease, err
		}
		if err := sleep(ctx, pollEvery); err != nil {
			return nil, err
		}
	}
}

func (s *Session) leasePath(name string, generation int) string {
	return s.path(leasesDir, name+"."+strconv.Itoa(generation))
}

// held reports whether a lease file's owner is alive.
func (s *Session) held(path string) (bool, error) {
	who, written, err := readOwner(path)
	if err != nil {
		return false, err
	}
	if who.ID == "" { // Its maker is about to write it, or was killed just then.
		return time.Since(written).Abs() < time.Second, nil
	}
	if s.alive(who, written, leaseTimeout) {
		return true, nil
	}
	// An owner that has released the lease and ended since it was read also looks dead.
	still, _, err := readOwner(path)
	return err == nil && still != who, err
}

// pin keeps collectors from removing an artifact, item or blob while the session
// lasts. A collector takes its lease and then reads the pins; a session writes
// the pin and then waits for the lease to be free. So either the collector sees
// the pin, or the session sees what the collector left.
func (s *Session) pin(ctx context.Context, hash [32]byte) error {
	if err := s.writeTo(s.own(pinsFile), os.O_CREATE|os.O_APPEND, hash[:]); err != nil {
		return err
	}
	s.revalidate(s.path(leasesDir))
	for generation := 0; ; {
		held, err := s.held(s.leasePath(collectorLease, generation))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case !held:
			generation++
		case sleep(ctx, pollEvery) != nil:
			return ctx.Err()
		}
	}
}

// Use is [Store.Lookup] for an artifact that the session is going to rely on. It
// pins the key, and marks the artifact as used now.
func (s *Session) Use(ctx context.Context, key Key) (*Record, error) {
	// A full disk must not hide finished work, so a pin that fails is done without.
	if err := s.pin(ctx, key); err != nil && ctx.Err() != nil {
		return nil, err
	}
	record, err := s.Lookup(key)
	if err == nil {
		markUsed(s.Path(key))
	}
	return record, err
}

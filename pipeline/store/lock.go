package store

import (
	"context"
	"errors"
)

// Lock waits until no other process, on any host, holds the lock that lives in
// dir. It is a [Lease], and so works on file systems that have no flock.
func Lock(ctx context.Context, dir string) (unlock func(), err error) {
	s := newAt(dir)
	s.create = func() error { return errors.Join(s.mkdir(s.path(sessionsDir)), s.mkdir(s.path(leasesDir))) }
	session, err := s.begin()
	if err != nil {
		return nil, err
	}
	lease, err := session.awaitLease(ctx, "lock")
	if err != nil {
		session.End()
		return nil, err
	}
	return func() {
		lease.Release()
		session.End()
	}, nil
}

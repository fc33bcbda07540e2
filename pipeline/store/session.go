package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const (
	ownerFile = "owner"
	pinsFile  = "pins"

	heartbeat = 5 * time.Second
	// leaseTimeout is how long a holder may be silent before it loses its leases.
	leaseTimeout = time.Minute
	// abandoned is how long a session may be silent, as on a sleeping laptop,
	// before its pins and unfinished files are given up.
	abandoned = 24 * time.Hour
	// pollEvery is the pause between looks at something another process holds.
	pollEvery = 20 * time.Millisecond
)

var sessionName = regexp.MustCompile(`^[A-Z2-7]{26,}(\.dead)?$`)

// An owner identifies a session to other processes.
type owner struct {
	ID    string `json:"id"`
	Host  string `json:"host"`
	Space string `json:"space"`
	PID   int    `json:"pid"`
}

// A Session is one process's right to write to a store. Its folder holds its
// heartbeat, the files it has not finished, and the names it has pinned against
// collection. It is safe for concurrent use.
type Session struct {
	*Store
	owner   owner
	encoded []byte
	scratch atomic.Int64
	// flushing has a place for each blob that may be on its way to the disk at once.
	flushing chan struct{}
	// now is the file system's time at the last heartbeat. Hosts' clocks may
	// differ, so ages are measured against this.
	now     atomic.Int64
	stop    context.CancelFunc
	beating sync.WaitGroup
}

// Begin starts a session, making the store if need be. The caller must End it.
func (s *Store) Begin() (*Session, error) {
	session, err := s.begin()
	if err != nil {
		return nil, fmt.Errorf("cannot write to the store %s: %w; make room or grant access, or choose another folder with --cache", s.dir, err)
	}
	return session, nil
}

func (s *Store) begin() (*Session, error) {
	session := s.onlooker()
	if err := session.register(); err != nil {
		_ = os.RemoveAll(session.own())
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	session.stop = stop
	session.beating.Go(func() {
		for sleep(ctx, heartbeat) == nil {
			_ = session.beat() // At worst another process repeats some work.
		}
	})
	session.removeDeadSessions()
	return session, nil
}

// onlooker is a session that can judge others, and has no folder of its own.
func (s *Store) onlooker() *Session {
	host, _ := os.Hostname()
	session := &Session{Store: s, owner: owner{rand.Text(), host, processSpace(), os.Getpid()}, flushing: make(chan struct{}, 32)}
	session.now.Store(time.Now().UnixNano())
	return session
}

// End removes the session's unfinished files and pins.
func (s *Session) End() {
	s.stop()
	s.beating.Wait()
	_ = os.RemoveAll(s.own()) // What is left goes with the next session.
}

// Host is the name of this machine.
func (s *Session) Host() string { return s.owner.Host }

func (s *Session) register() error {
	var err error
	if s.encoded, err = json.Marshal(s.owner); err != nil {
		return err
	}
	if err := s.create(); err != nil {
		return err
	}
	if err := s.mkdir(s.own()); err != nil {
		return err
	}
	return s.beat()
}

// beat writes the owner file again in place, which sets its time by the file
// server's clock.
func (s *Session) beat() error {
	if err := s.writeTo(s.own(ownerFile), os.O_CREATE, s.encoded); err != nil {
		return err
	}
	info, err := os.Stat(s.own(ownerFile))
	if err == nil {
		s.now.Store(info.ModTime().UnixNano())
	}
	return err
}

func (s *Session) own(elem ...string) string {
	return s.path(append([]string{sessionsDir, s.owner.ID}, elem...)...)
}

// temporary is a new path on the store's file system, which lasts as long as the session.
func (s *Session) temporary() string { return s.own(strconv.FormatInt(s.scratch.Add(1), 10)) }

func (s *Session) age(t time.Time) time.Duration { return time.Unix(0, s.now.Load()).Sub(t) }

// readOwner reads an owner or lease file, and when it was last written. The owner
// is empty if its process has not written it yet. On NFS, opening a file is what
// refreshes its time.
func readOwner(path string) (who owner, written time.Time, err error) {
	f, err := os.Open(path)
	if err != nil {
		return who, written, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return who, written, err
	}
	if json.NewDecoder(f).Decode(&who) != nil || !sessionName.MatchString(who.ID) {
		who = owner{}
	}
	return who, info.ModTime(), nil
}

// alive reports whether an owner, known to have been there at the time seen,
// is still at work and has not been silent for longer than patience.
func (s *Session) alive(who owner, seen time.Time, patience time.Duration) bool {
	local := who.Host == s.owner.Host && who.Space == s.owner.Space
	if local && !running(who.PID) {
		return false
	}
	_, beat, err := readOwner(s.path(sessionsDir, who.ID, ownerFile))
	if err != nil {
		return !local && s.age(seen) < patience // NFS may show the folder late.
	}
	return s.age(beat) < patience
}

// sessions sorts the other sessions' folders into the live and the dead.
func (s *Session) sessions() (live, dead []string, err error) {
	entries, err := os.ReadDir(s.path(sessionsDir))
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || !entry.IsDir() || !sessionName.MatchString(entry.Name()) || entry.Name() == s.owner.ID {
			continue
		}
		dir := s.path(sessionsDir, entry.Name())
		who, seen, _ := readOwner(filepath.Join(dir, ownerFile))
		starting := who.ID == "" && s.age(info.ModTime()) < abandoned
		if filepath.Ext(dir) == "" && (starting || who.ID != "" && s.alive(who, seen, abandoned)) {
			live = append(live, dir)
		} else {
			dead = append(dead, dir)
		}
	}
	return live, dead, err
}

// removeDeadSessions frees the space of what killed processes left unfinished.
func (s *Session) removeDeadSessions() {
	_, dead, _ := s.sessions()
	for _, dir := range dead {
		if filepath.Ext(dir) == "" {
			// An owner that wakes up after all must not find half of its files.
			if os.Rename(dir, dir+".dead") != nil {
				continue
			}
			dir += ".dead"
		}
		_ = os.RemoveAll(dir)
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

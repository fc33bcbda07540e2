package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

// A Policy says what a collection may remove. An artifact goes if it is damaged,
// or if any limit that is set condemns it. It stays in any case if Keep names
// it, a running process uses it, or an artifact that stays refers to it.
type Policy struct {
	// MaxAge, if positive, condemns what has not been used for longer.
	MaxAge time.Duration
	// MaxBytes, if not nil, condemns what saves the least time for its size until the rest fit.
	MaxBytes *int64
	// Dear, if not nil, tells the artifacts that get room before all others.
	Dear func(*Record) bool
	// Keep names artifacts and checkpoints that must stay. If it is not nil and
	// no other limit is set, it condemns all others.
	Keep []Key
	// Needs, if not nil, tells further artifacts that must stay.
	Needs func(*Record) bool
	// KeepUnfinished keeps all checkpoints, and the items that no artifact holds yet.
	KeepUnfinished bool
	// JobEnded says whether the job with that folder in [Store.JobsDir], where nothing
	// was written for so long, is over. If it is nil, all such folders stay.
	JobEnded func(dir string, silent time.Duration) bool
	// DryRun removes nothing.
	DryRun bool
}

// A Collection is what a collection removed, or would remove.
type Collection struct {
	Removed []Entry
	// Kept counts the artifacts that stay.
	Kept int
	// Checkpoints and Jobs count the checkpoints and the jobs' folders removed.
	Checkpoints, Jobs int
	// FreedBytes and KeptBytes take in those, and items.
	FreedBytes, KeptBytes int64

	paths []string
}

// Collect removes what the policy condemns. It is safe beside running processes.
func (s *Store) Collect(ctx context.Context, policy Policy) (*Collection, error) {
	if !s.Exists() {
		return &Collection{}, nil
	}
	if policy.DryRun {
		return s.onlooker().collect(policy)
	}
	session, err := s.Begin()
	if err != nil {
		// A full disk is when collection matters most, so it goes on without the
		// lease that makes running processes wait. It still honours their pins.
		session = s.onlooker()
		session.removeDeadSessions()
		return session.collect(policy)
	}
	defer session.End()
	lease, err := session.awaitLease(ctx, collectorLease)
	if err != nil {
		return nil, err
	}
	defer lease.Release()
	return session.collect(policy)
}

func (s *Session) collect(policy Policy) (*Collection, error) {
	m, err := s.newMarker(policy)
	if err != nil {
		return nil, err
	}
	m.mark()
	c := m.sweep()
	m.sweepJobs(c)
	if policy.DryRun {
		return c, nil
	}
	var failures []error
	for _, path := range c.paths {
		// Without its record, what is left of an artifact is never taken for whole.
		_ = os.Remove(filepath.Join(path, recordFile))
		failures = append(failures, os.RemoveAll(path))
	}
	s.removeDanglingItems()
	s.removeDeadLeases()
	return c, errors.Join(failures...)
}

// A marker works out what stays.
type marker struct {
	*Session
	policy      Policy
	entries     []Entry
	byKey       map[Key]Entry
	checkpoints []hashNamed
	blobs       []hashNamed
	blobBytes   map[Digest]int64

	// stays holds the keys and blob digests that stay, and bytes their size.
	stays map[[32]byte]bool
	bytes int64
	// pinned holds what must stay whatever the limits.
	pinned map[[32]byte]bool
}

func (s *Session) newMarker(policy Policy) (*marker, error) {
	m := &marker{Session: s, policy: policy, byKey: map[Key]Entry{}, blobBytes: map[Digest]int64{}, stays: map[[32]byte]bool{}}
	var errs [4]error
	m.entries, errs[0] = s.List()
	m.checkpoints, errs[1] = s.scan(checkpointsDir, "")
	m.blobs, errs[2] = s.scan(blobsDir, "??")
	m.pinned, errs[3] = s.pins()
	for _, e := range m.entries {
		m.byKey[e.Key] = e
	}
	for _, blob := range m.blobs {
		m.blobBytes[blob.hash] = blob.info.Size()
	}
	for _, key := range policy.Keep {
		m.pinned[key] = true
	}
	return m, errors.Join(errs[:]...)
}

// pins gathers what the live sessions have pinned.
func (s *Session) pins() (map[[32]byte]bool, error) {
	pinned := map[[32]byte]bool{}
	live, _, err := s.sessions()
	for _, dir := range live {
		data, err := os.ReadFile(filepath.Join(dir, pinsFile))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return pinned, err
		}
		for pin := range slices.Chunk(data[:len(data)/32*32], 32) {
			pinned[[32]byte(pin)] = true
		}
	}
	return pinned, err
}

func (m *marker) mark() {
	for _, e := range m.entries {
		_, damaged := errors.AsType[*DamageError](e.Err)
		needed := e.Record != nil && m.policy.Needs != nil && m.policy.Needs(e.Record)
		if m.pinned[e.Key] || needed || e.Err != nil && !damaged || m.holdsOthersFiles(e) {
			m.keep(m.closure(e.Key, map[[32]byte]int64{}))
		}
	}
	if m.policy.KeepUnfinished {
		m.pinUnfinished()
	}
	for _, f := range slices.Concat(m.checkpoints, m.blobs) {
		if m.pinned[f.hash] {
			m.keep(map[[32]byte]int64{f.hash: f.info.Size()})
		}
	}
	m.keepLoose(m.checkpoints)
	for _, e := range m.byWorth() {
		m.keepIfRoom(m.closure(e.Key, map[[32]byte]int64{}))
	}
	m.keepLoose(m.blobs) // Those of an artifact that goes are at least as old as it is.
}

func (m *marker) pinUnfinished() {
	held := map[[32]byte]bool{}
	for _, e := range m.entries {
		if e.Record != nil {
			items, _ := m.items(e.Record)
			for _, item := range items {
				held[item.Digest] = true
			}
		}
	}
	for _, f := range slices.Concat(m.checkpoints, m.blobs) {
		m.pinned[f.hash] = m.pinned[f.hash] || !held[f.hash]
	}
}

// byWorth lists the artifacts that may stay: the dear ones first, and then by the
// seconds that a byte of each saves, over the days since it was used.
func (m *marker) byWorth() []Entry {
	const leastSeconds, leastBytes = 0.01, 4096 // below which the measures are noise
	entries := slices.DeleteFunc(slices.Clone(m.entries), func(e Entry) bool { return e.Err != nil || !m.allows(e.Used) })
	worth := map[Key][]float64{}
	for _, e := range entries {
		r, dear := e.Record, 0.0
		if m.policy.Dear != nil && m.policy.Dear(r) {
			dear = 1
		}
		days := 1 + max(m.age(e.Used).Hours(), 0)/24
		worth[e.Key] = []float64{dear, (r.Origin.Seconds + leastSeconds) / float64(r.Bytes()+r.ItemBytes+leastBytes) / days}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return slices.Compare(worth[b.Key], worth[a.Key]) })
	return entries
}

// keepLoose keeps what unfinished steps left, on the same terms as artifacts.
func (m *marker) keepLoose(files []hashNamed) {
	for _, f := range files {
		if m.allows(f.info.ModTime()) && !m.stays[f.hash] {
			m.keepIfRoom(map[[32]byte]int64{f.hash: f.info.Size()})
		}
	}
}

// allows reports whether something last used at that time may stay, room permitting.
func (m *marker) allows(used time.Time) bool {
	if m.policy.MaxAge > 0 {
		return m.age(used) <= m.policy.MaxAge
	}
	return m.policy.Keep == nil || m.policy.MaxBytes != nil
}

// closure adds to sizes an artifact, its items and all that it refers to, as far
// as they are not staying already.
func (m *marker) closure(key Key, sizes map[[32]byte]int64) map[[32]byte]int64 {
	e, present := m.byKey[key]
	if _, seen := sizes[key]; seen || !present || m.stays[key] {
		return sizes
	}
	sizes[key] = folderBytes(m.Path(key))
	if e.Record == nil {
		return sizes
	}
	items, _ := m.items(e.Record) // Without its list the artifact is of no use.
	for _, item := range items {
		sizes[item.Digest] = m.blobBytes[item.Digest]
	}
	for _, input := range e.Record.Inputs {
		if input.Refer {
			m.closure(input.Key, sizes)
		}
	}
	return sizes
}

func (m *marker) keep(sizes map[[32]byte]int64) {
	m.bytes += m.extra(sizes)
	for hash := range sizes {
		m.stays[hash] = true
	}
}

func (m *marker) keepIfRoom(sizes map[[32]byte]int64) bool {
	if m.policy.MaxBytes != nil && m.bytes+m.extra(sizes) > *m.policy.MaxBytes {
		return false
	}
	m.keep(sizes)
	return true
}

// extra is the size of those that are not staying already.
func (m *marker) extra(sizes map[[32]byte]int64) (total int64) {
	for hash, size := range sizes {
		if !m.stays[hash] {
			total += size
		}
	}
	return total
}

// holdsOthersFiles reports whether someone put a file into an artifact's folder.
func (m *marker) holdsOthersFiles(e Entry) bool {
	if e.Record == nil {
		return false
	}
	others := false
	_ = fs.WalkDir(os.DirFS(m.Path(e.Key)), ".", func(name string, entry fs.DirEntry, err error) error {
		_, isFile := e.Record.Files[name]
		_, isList := e.Record.Lists[name]
		others = others || err == nil && !entry.IsDir() && !isFile && !isList && name != recordFile
		return nil
	})
	return others
}

func (m *marker) sweep() *Collection {
	c := &Collection{KeptBytes: m.bytes}
	for _, e := range m.entries {
		if m.stays[e.Key] {
			c.Kept++
			continue
		}
		c.Removed = append(c.Removed, e)
		c.paths = append(c.paths, m.Path(e.Key))
		c.FreedBytes += folderBytes(m.Path(e.Key))
	}
	for i, f := range slices.Concat(m.checkpoints, m.blobs) {
		if m.stays[f.hash] || !f.info.Mode().IsRegular() {
			continue
		}
		if i < len(m.checkpoints) {
			c.Checkpoints++
		}
		c.paths = append(c.paths, f.path)
		c.FreedBytes += f.info.Size()
	}
	return c
}

func (s *Session) removeDanglingItems() {
	items, _ := s.scan(itemsDir, "??")
	for _, item := range items {
		if data := readSealed(item.path); len(data) == fileBytes && !exists(s.BlobPath(Digest(data))) {
			_ = os.Remove(item.path)
		}
	}
}

var leaseName = regexp.MustCompile(`^[0-9a-f]{64}\.\d+$`)

func (s *Session) removeDeadLeases() {
	entries, _ := os.ReadDir(s.path(leasesDir))
	for _, entry := range entries {
		path := s.path(leasesDir, entry.Name())
		if held, err := s.held(path); err == nil && !held && leaseName.MatchString(entry.Name()) {
			_ = os.Remove(path)
		}
	}
}

func folderBytes(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}

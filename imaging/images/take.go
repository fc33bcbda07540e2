package images

// Take is the set of some of another's rows.
func Take(set Set, rows []int) Set { return taken{set, rows} }

type taken struct {
	Set
	rows []int
}

func (t taken) Len() int { return len(t.rows) }

func (t taken) Read(row int, dst []byte) error { return t.Set.Read(t.rows[row], dst) }

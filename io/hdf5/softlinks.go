package hdf5

import (
	"path"
	"slices"
	"strings"
)

// followLinks lists under each soft link the dataset that it leads to, or those of
// the group. A link that leads nowhere, or round in a circle, gives none.
func (f *File) followLinks() {
	const mostAliases = 100_000
	names := f.Names()
	for name := range f.softLinks {
		target := f.resolve(name)
		if address, ok := f.datasets[target]; ok {
			f.aliases[name] = address
		}
		first, _ := slices.BinarySearch(names, target+"/")
		for _, member := range names[first:] {
			rest, within := strings.CutPrefix(member, target+"/")
			if !within || len(f.aliases) > mostAliases {
				break
			}
			f.aliases[path.Join(name, rest)] = f.datasets[member]
		}
	}
}

// resolve replaces the soft links in a path by their targets.
func (f *File) resolve(name string) string {
	const mostLinks = 16 // as in the HDF5 library
	for range mostLinks {
		link := name
		for link != "." && f.softLinks[link] == "" {
			link = path.Dir(link)
		}
		if link == "." {
			break
		}
		target := f.softLinks[link]
		if !path.IsAbs(target) {
			target = path.Join(path.Dir(link), target)
		}
		name = path.Clean("./" + path.Join("/", target, name[len(link):]))
	}
	return name
}

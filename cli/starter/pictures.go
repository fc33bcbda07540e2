package starter

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dcid/dcid/io/table"
)

var pictureName = regexp.MustCompile(`(?i)\.(png|jpe?g|tiff?|webp)$`)

// A pictureTree is the pictures of a folder that lie at its commonest depth.
type pictureTree struct {
	files []string
	// levels has each file's folders in turn, and then its name without the extension.
	levels [][]string
	// extension is theirs, or .* if they differ.
	extension string
	// others counts the pictures at other depths.
	others int
}

func listPictures(dir string) (*pictureTree, error) {
	all, err := listFiles(dir, pictureName, ".png, .jpg, .tif or .webp")
	if err != nil {
		return nil, err
	}
	byDepth, depth := map[int][]string{}, 0
	for _, file := range all {
		own := strings.Count(file, "/")
		if byDepth[own] = append(byDepth[own], file); len(byDepth[own]) > len(byDepth[depth]) {
			depth = own
		}
	}
	files := byDepth[depth]
	tree := &pictureTree{files, make([][]string, depth+1), path.Ext(files[0]), len(all) - len(files)}
	for _, file := range files {
		for level, name := range strings.Split(strings.TrimSuffix(file, path.Ext(file)), "/") {
			tree.levels[level] = append(tree.levels[level], name)
		}
		if path.Ext(file) != tree.extension {
			tree.extension = ".*"
		}
	}
	return tree, nil
}

// fillPictures takes the pattern from the folder of pictures, and the id if there is a table. It gives the columns that the pattern names.
func (v *values) fillPictures(r Request, t *table.Table) (keys, notes []string, err error) {
	tree, err := listPictures(r.Pictures)
	if err != nil {
		return nil, nil, err
	}
	var parts []string
	if t == nil {
		parts, err = v.classFolders(tree)
	} else {
		parts, keys, err = v.matchLevels(tree, t)
	}
	if err != nil {
		return nil, nil, err
	}
	text := strings.Join(parts, "/")
	v.Images, v.CrossFit = path.Join(r.relative(r.Pictures), text), len(tree.files) < crossFitBelow
	return keys, []string{fmt.Sprintf("%d of %d pictures are as deep as %s", len(tree.files), len(tree.files)+tree.others, text)}, nil
}

// classFolders takes the deepest folder whose name varies for the class.
func (v *values) classFolders(tree *pictureTree) ([]string, error) {
	parts := tree.unmatched(func(string) bool { return false })
	for level, names := range slices.Backward(tree.levels[:len(parts)-1]) {
		classes := table.Text("", names).Classes(nil)
		switch {
		case len(classes) == 1:
		case slices.Contains(classes, "train") && slices.Contains(classes, "test"):
			parts[level], v.TestWhere = field("part"), `part == "test"`
		case !slices.Contains(parts, field("label")):
			parts[level] = field("label")
		}
	}
	if !slices.Contains(parts, field("label")) {
		return nil, errors.New("the pictures are not in a folder for each class, so they need a table that holds their traits")
	}
	return parts, nil
}

// unmatched is a pattern whose fields have names that are not taken. A folder that all share stays as it is.
func (tree *pictureTree) unmatched(taken func(string) bool) (parts []string) {
	for level, names := range tree.levels {
		name, extension := fmt.Sprint("folder", level+1), ""
		if level == len(tree.levels)-1 {
			name, extension = "name", tree.extension
		} else if !slices.ContainsFunc(names, func(other string) bool { return other != names[0] }) {
			parts = append(parts, names[0])
			continue
		}
		for taken(name) {
			name = "picture_" + name
		}
		parts = append(parts, field(name)+extension)
	}
	return parts
}

// matchLevels puts a column in the place of each folder or name that has its values.
func (v *values) matchLevels(tree *pictureTree, t *table.Table) (parts, keys []string, err error) {
	parts = tree.unmatched(func(name string) bool { _, ok := table.FindName(t.Names(), name); return ok })
	last, rows := len(parts)-1, make([]string, t.Len())
	for level, names := range slices.Backward(tree.levels) {
		if !strings.Contains(parts[level], "{") {
			continue
		}
		spellings := spellingsOf(names, "")
		if level == last {
			whole := make([]string, len(names))
			for i, file := range tree.files {
				whole[i] = path.Base(file)
			}
			spellings = append(spellingsOf(names, tree.extension), spelling{values: whole})
		}
		if c, s, ok := bestColumn(t.Without(keys...), v.ID, spellings); ok {
			parts[level], keys = s.before+field(c.Name())+s.after, append(keys, c.Name())
			for row, value := range c.Strings() {
				rows[row] += "/" + value
			}
			if v.ID == "" && c.IsDistinct() {
				v.ID = c.Name()
			}
		}
	}
	if keys == nil || !table.Text("", rows).IsDistinct() {
		return nil, nil, fmt.Errorf("no columns that the tables share tell their rows apart by the pictures' paths, such as %s; "+
			"add a column with the files' names, or list the paths in a table and give that to load_images as `paths`", tree.files[0])
	}
	return parts, keys, nil
}

// A spelling is how a column's values may stand in some names.
type spelling struct {
	before, after string
	values        []string
}

// numbered cuts a name around its last number.
var numbered = regexp.MustCompile(`^(.*?)(\d+)(\D*)$`)

// spellingsOf gives the names whole, and their numbers if the rest is the same in all.
func spellingsOf(names []string, extension string) []spelling {
	whole, first := spelling{"", extension, names}, numbered.FindStringSubmatch(names[0])
	numbers := make([]string, len(names))
	for i, name := range names {
		m := numbered.FindStringSubmatch(name)
		if m == nil || m[1] != first[1] || m[3] != first[3] {
			return []spelling{whole}
		}
		numbers[i] = m[2]
	}
	return []spelling{whole, {first[1], first[3] + extension, numbers}}
}

// bestColumn is the one with the most values in the names, if that is half of the names or of its values. The user's id goes first.
func bestColumn(t *table.Table, id string, spellings []spelling) (best table.Column, in spelling, ok bool) {
	merit := []int{0}
	for _, s := range spellings {
		names := map[string]bool{}
		for _, name := range s.values {
			names[table.PlainID(name)] = true
		}
		for _, c := range t.Columns() {
			if !mayBeField(c) || c.Name() == t.RowLabels() && c.Name() != id && c.Kind() != table.KindText {
				continue
			}
			values := c.Classes(nil)
			found := len(slices.DeleteFunc(slices.Clone(values), func(value string) bool { return !names[table.PlainID(value)] }))
			isNamed := c.Kind() == table.KindText || table.NamedAsLabel(c.Name())
			if own := []int{truth(found > 0 && 2*found >= min(len(names), len(values))), truth(c.Name() == id), found, truth(isNamed)}; own[0] == 1 && slices.Compare(own, merit) > 0 {
				best, in, ok, merit = c, s, true, own
			}
		}
	}
	return best, in, ok
}

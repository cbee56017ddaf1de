package project

import (
	"cmp"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/satay-go/satay/clients/typescript"
)

//go:embed all:starter
var starter embed.FS

const ignoreFile = ".gitignore"

// Init writes a small working project into dir, and returns the paths of its files within dir. If one of them exists it
// writes nothing, except that it leaves a folder's own .gitignore as it is.
func Init(dir string) ([]string, error) {
	files := map[string]string{"workflows/satay.d.ts": typescript.WorkflowTypes}
	err := fs.WalkDir(starter, "starter", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := starter.ReadFile(path)
		files[strings.TrimPrefix(path, "starter/")] = string(data)
		return err
	})
	if err != nil {
		return nil, err
	}
	files[FileName] = strings.Replace(files[FileName], "PROJECT_NAME", newName(dir), 1)
	free := func(name string) bool { return !exists(filepath.Join(dir, name)) }
	if free(ignoreFile) {
		files[ignoreFile] = ".env\n.satay/\nnode_modules/\n"
	}
	names := slices.Sorted(maps.Keys(files))
	if taken := slices.DeleteFunc(slices.Clone(names), free); len(taken) > 0 {
		return nil, fmt.Errorf("%q already has %s, so nothing was written; name another folder", dir,
			strings.Join(taken, ", "))
	}
	if err := os.MkdirAll(filepath.Join(dir, "workflows"), 0o777); err != nil {
		return nil, err
	}
	for _, name := range names {
		if err := Create(filepath.Join(dir, name), files[name]); err != nil {
			return nil, err
		}
	}
	return names, nil
}

var notInName = regexp.MustCompile(`^[^a-z]+|[^a-z0-9_-]+`)

// newName makes a project's name from its folder's. It has a random end, since two projects whose folders are both
// called "workflows" would otherwise delete each other's crons.
func newName(dir string) string {
	dir, _ = filepath.Abs(dir) // If it fails, the name is only less telling.
	folder := notInName.ReplaceAllString(strings.ToLower(filepath.Base(dir)), "")
	return fmt.Sprintf("%.40s-%.6s", cmp.Or(folder, "project"), strings.ToLower(rand.Text()))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Create writes a file that must not exist yet.
func Create(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

package cli

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/satay-go/satay/internal/project"
)

type initProject struct {
	Dir string `arg:"" default:"." predictor:"file" help:"The project's folder. It is made if need be."`
}

func (c *initProject) Run(out console) error {
	written, err := project.Init(c.Dir)
	if err != nil {
		return err
	}
	var text strings.Builder
	for _, name := range written {
		fmt.Fprintf(&text, "Wrote %s\n", filepath.Join(c.Dir, name))
	}
	where := "this folder"
	if filepath.Clean(c.Dir) != "." {
		where = c.Dir
	}
	fmt.Fprintf(&text, "\nIn %s, start the service:\n  satay dev --app .\n"+
		"Then, in another terminal there, run a workflow:\n  satay runs start hello --wait\n"+
		"Its tests need no service:\n  satay test\n", where)
	_, err = fmt.Fprint(out.stdout, text.String())
	return err
}

package cli

import (
	"fmt"
	"runtime"

	"github.com/satay-go/satay/internal/telemetry"
)

type version struct{ format }

func (c *version) Run(out console) error {
	platform := runtime.GOOS + "/" + runtime.GOARCH
	if c.JSON {
		return printJSON(out.stdout,
			map[string]string{"version": telemetry.Version(), "go": runtime.Version(), "platform": platform})
	}
	_, err := fmt.Fprintln(out.stdout, "satay", telemetry.Version(), runtime.Version(), platform)
	return err
}

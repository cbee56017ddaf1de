// Command satay is Satay's command line: it runs the service, deploys to it, drives its runs and looks after its store.
package main

import (
	"os"

	"github.com/satay-go/satay/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr)) }

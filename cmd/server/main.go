// Command server is the Satay service.
package main

import (
	"os"

	"github.com/satay-go/satay/internal/server"
)

func main() { os.Exit(server.Main(os.Args[1:], os.Stdout, os.Stderr)) }

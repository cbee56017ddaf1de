package server

import (
	"fmt"
	"io"
	"net/url"
	"os"

	"github.com/mattn/go-isatty"

	"github.com/satay-go/satay/examples"
)

// Links are the pages of a service that are for people. They sign the reader in if they hold a token.
type Links struct{ Studio, SwaggerUI string }

// LinksOf returns the links of the service at a URL. The token may be empty.
func LinksOf(base, token string) Links {
	query := ""
	if token != "" {
		query = "?token=" + url.QueryEscape(token)
	}
	return Links{Studio: base + "/" + query, SwaggerUI: base + "/docs" + query}
}

// announce says where the service listens. What does not go to a terminal ends up in somebody's logs, and a token that
// the operator supplied may open other services too, so neither is shown.
func announce(out io.Writer, c *Config, base, token string) {
	file, ok := out.(*os.File)
	shown := ""
	if ok && isatty.IsTerminal(file.Fd()) && c.Token == "" && madeToken.MatchString(token) {
		shown = token
	}
	links := LinksOf(base, shown)
	text := "Satay is listening on " + base + "\nStudio:     " + links.Studio + "\nSwagger UI: " + links.SwaggerUI
	if shown != token {
		text += "\nFor a link that holds the token, run \"satay studio\"."
	}
	if c.Demo {
		text += "\nTry it:\n  " + examples.TryIt(base)
	}
	_, _ = fmt.Fprintln(out, text) // A closed stdout is no reason not to serve.
}

package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/joho/godotenv"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const dotenvFile = ".env"

// forParser hides each $ that does not begin a ${NAME} behind a NUL, which no variable can hold. godotenv would take
// the rest of a password such as pa$S1 for the name of a variable, and drop it. It also ends a comment only at a \n.
var forParser = strings.NewReplacer("${", "${", "$", "\x00", "\r\n", "\n", "\r", "\n")

// loadDotenv sets those of a file's variables that are not set, and reports whether there is such a file.
func loadDotenv(path string) (found bool, err error) {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return false, nil // A folder of that name is a Python environment.
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return false, err
	}
	variables, err := parseDotenv(text)
	if err != nil { // It quotes the file, secrets and all.
		return false, fmt.Errorf("%s cannot be read; write each line as NAME=value, and close every quote", path)
	}
	for name, value := range variables {
		if value == "" || os.Getenv(name) != "" {
			continue
		}
		if err := os.Setenv(name, value); err != nil {
			return false, fmt.Errorf("%s has a line with no name before its =", path)
		}
	}
	return true, nil
}

func parseDotenv(text []byte) (map[string]string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return nil, err
	}
	// Without a final line break, a last line that has no = would be taken for a value.
	variables, err := godotenv.Unmarshal(forParser.Replace(string(text)) + "\n")
	for name, value := range variables {
		variables[name] = strings.ReplaceAll(value, "\x00", "$")
	}
	return variables, err
}

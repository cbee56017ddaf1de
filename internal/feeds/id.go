package feeds

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/satay-go/satay/internal/journal"
)

// offsetDigits is how many digits at the end of an id hold its offset.
const offsetDigits = 10

// ID is the place of a message in a feed. It follows from the journals alone, so it is the same on every node.
type ID struct {
	// run is how far the position of the message's run is past that of the feed's first.
	run int64
	// offset is twice the seq of the message's event, or one less for a state that goes before that event.
	offset int64
}

// String gives a decimal number, which grows along the feed.
func (id ID) String() string {
	if id.run == 0 {
		return strconv.FormatInt(id.offset, 10)
	}
	return fmt.Sprintf("%d%0*d", id.run, offsetDigits, id.offset)
}

// ParseID reads what String wrote. "" is the place before the first message.
func ParseID(text string) (ID, error) {
	padded := strings.Repeat("0", offsetDigits+1) + text
	split := len(padded) - offsetDigits
	run, runErr := strconv.ParseUint(padded[:split], 10, 62)
	offset, offsetErr := strconv.ParseUint(padded[split:], 10, 62)
	if runErr != nil || offsetErr != nil {
		return ID{}, journal.Refuse(journal.Invalid, journal.ValidationError,
			"Last-Event-ID and after take the id of a message of this feed")
	}
	return ID{int64(run), int64(offset)}, nil
}

func (id ID) after(other ID) bool {
	return id.run > other.run || id.run == other.run && id.offset > other.offset
}

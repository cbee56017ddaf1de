package webhook

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

var decimal = regexp.MustCompile(`^[0-9]+(\.[0-9]+)?$`)

// retryAfter reads a Retry-After header as either a delay or a time. Junk gives neither. A time is capped later, by
// the service's clock.
func retryAfter(value string) (time.Duration, time.Time) {
	if decimal.MatchString(value) {
		seconds, _ := strconv.ParseFloat(value, 64) // too many digits give infinity, which the cap deals with
		return time.Duration(min(seconds, journal.MaxRetryAfter.Seconds()) * float64(time.Second)), time.Time{}
	}
	at, err := http.ParseTime(value)
	if err != nil {
		return 0, time.Time{}
	}
	return 0, at.UTC()
}

func forbidsRetry(header http.Header) bool {
	return strings.EqualFold(header.Get("Satay-Retry"), "never")
}

package webhook

import (
	"bytes"
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	maxRetryAfter = 24 * time.Hour
	maxUsageBytes = 16 << 10
)

var decimal = regexp.MustCompile(`^[0-9]+(\.[0-9]+)?$`)

// retryAfter reads a Retry-After header as either a delay or a time. Junk gives neither.
func retryAfter(value string, now time.Time) (time.Duration, time.Time) {
	if decimal.MatchString(value) {
		seconds, _ := strconv.ParseFloat(value, 64) // too many digits give infinity, which the cap deals with
		return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second)), time.Time{}
	}
	at, err := http.ParseTime(value)
	if err != nil {
		return 0, time.Time{}
	}
	if latest := now.Add(maxRetryAfter); at.After(latest) {
		at = latest
	}
	return 0, at.UTC()
}

func forbidsRetry(header http.Header) bool {
	return strings.EqualFold(header.Get("Satay-Retry"), "never")
}

// usage gathers the entries of the Satay-Usage headers in one JSON array, passing over junk and what does not fit.
func (a *attempt) usage(header http.Header) json.RawMessage {
	var lists [][]byte
	room := maxUsageBytes
	for _, value := range header["Satay-Usage"] {
		if strings.HasPrefix(value, "{") {
			value = "[" + value + "]"
		}
		list, ok := compact([]byte(value))
		if ok && list[0] == '[' && len(list) > len("[]") && len(list) <= room && a.withinLimits(list) {
			lists = append(lists, list[1:len(list)-1])
			room -= len(list)
		}
	}
	if lists == nil {
		return nil
	}
	return a.withoutSecrets([]byte("[" + string(bytes.Join(lists, []byte(","))) + "]"))
}

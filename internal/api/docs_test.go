package api

import (
	"regexp"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/require"
)

func TestTheServedSpecIsValidWithItsExamples(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, path := range []string{"/openapi.yaml", "/openapi.json"} {
		document, err := openapi3.NewLoader().LoadFromData([]byte(f.do("GET "+path, "").is(200).body))
		require.NoError(t, err)
		require.NoError(t, document.Validate(t.Context()))
	}
}

func TestEverythingThatTheDocsPageLoadsIsServed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withToken)
	links := regexp.MustCompile(`(?:src|href)="([^"]+)"`).FindAllStringSubmatch(f.do("GET /docs", "").is(200).body, -1)
	require.NotEmpty(t, links)
	for _, link := range links {
		require.Regexp(t, "^docs/", link[1])
		for _, encoding := range []string{"gzip", "identity"} {
			got := f.do("GET /"+link[1], "", "Accept-Encoding: "+encoding).is(200)
			require.NotEmpty(t, got.body)
			require.Regexp(t, "javascript|css|png", got.header.Get("Content-Type"))
		}
	}
}

func TestATrailingSlashLeadsToTheDocsWithItsQuery(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	require.Equal(t, "../docs?token=a%2Bb", f.do("GET /docs/?token=a%2Bb", "").is(302).header.Get("Location"))
	require.Equal(t, "../docs", f.do("GET /docs/", "").is(302).header.Get("Location"))
}

package server

import (
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay"
)

func TestTheRoutesThatAreCountedAreTheSpecsPaths(t *testing.T) {
	spec, err := openapi3.NewLoader().LoadFromData([]byte(satay.OpenAPI))
	require.NoError(t, err)
	require.ElementsMatch(t, spec.Paths.InMatchingOrder(), routes())
}

package store

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/values"
)

func TestOnlyTheFirst100DamagedValuesAreRemembered(t *testing.T) {
	t.Parallel()
	var s Store
	var owners []string
	for i := range 101 {
		owners = append(owners, fmt.Sprintf("run %03d", i))
		require.ErrorContains(t, s.noteDamage(values.ErrDamaged, owners[i], nil), owners[i])

		problem, _ := errors.AsType[*journal.Refusal](s.health.problem())
		require.EqualError(t, problem.Cause, strings.Join(owners[:min(i+1, 100)], ", "))
	}
}

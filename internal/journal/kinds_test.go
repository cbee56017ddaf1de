package journal_test

import (
	"fmt"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/values"
)

// filler gives each field of a value a different content.
type filler struct {
	count int
	// zeroPointers leaves what pointers point to at its zero value.
	zeroPointers bool
	depth        int // in pointers, since an error can point to another
}

func (f *filler) fill(v reflect.Value) {
	f.count++
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Date(2026, time.March, 1, 0, 0, f.count, 123456000, time.UTC)))
	case v.Type() == reflect.TypeOf(journal.Null):
		v.SetBytes(fmt.Appendf(nil, `[{"<é>":%d.0}]`, f.count))
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Tag.Get("json") != "-" {
				f.fill(value)
			}
		}
	case v.Kind() == reflect.Pointer && f.depth < 3:
		if v.Set(reflect.New(v.Type().Elem())); !f.zeroPointers {
			f.depth++
			f.fill(v.Elem())
			f.depth--
		}
	case v.Kind() == reflect.Pointer:
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		f.fill(v.Index(0))
		f.fill(v.Index(1))
	case v.Kind() == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		f.fill(key)
		f.fill(value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case v.Kind() == reflect.String:
		v.SetString(fmt.Sprint("<é\x00>", f.count))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanFloat():
		v.SetFloat(float64(f.count) + 0.1)
	case v.CanUint():
		v.SetUint(1<<63 + uint64(f.count))
	default:
		v.SetInt(int64(f.count))
	}
}

func (f *filler) body(kind journal.Body) journal.Body {
	v := reflect.New(reflect.TypeOf(kind)).Elem()
	f.fill(v)
	return v.Interface().(journal.Body)
}

func TestEveryBodySurvivesTheStoredAndThePublicForm(t *testing.T) {
	t.Parallel()
	for i, kind := range journal.Kinds {
		for _, body := range []journal.Body{kind, new(filler).body(kind), (&filler{zeroPointers: true}).body(kind)} {
			require.Equal(t, i, journal.KindOf(body))
			sealed, err := values.Door{}.SealRecord(values.Place{}, body)
			require.NoError(t, err)
			stored, err := journal.DecodeBody(i, func(into any) error {
				return values.Door{}.OpenRecord(values.Place{}, sealed, into)
			})
			require.NoError(t, err)
			require.Equal(t, body, stored)

			text, err := journal.Marshal(body)
			require.NoError(t, err)
			public, err := journal.ParseBody(journal.TypeName(body), text)
			require.NoError(t, err)
			require.Equal(t, body, public)
		}
	}
}

// A body that these miss would keep its error's data or its usage from redaction.
func TestEveryErrorAndUsageCanBeEdited(t *testing.T) {
	t.Parallel()
	for _, kind := range journal.Kinds {
		e := journal.Event{Body: new(filler).body(kind)}
		_, hasError := reflect.TypeOf(kind).FieldByName("Error")
		_, hasUsage := reflect.TypeOf(kind).FieldByName("Usage")
		require.Equal(t, []bool{hasError, hasUsage}, []bool{e.Failure() != nil, e.Usage() != nil}, "%T", kind)
		e.EditError(func(*journal.Error) *journal.Error { return nil })
		e.EditUsage(func([]byte) []byte { return nil })
		require.True(t, e.Failure() == nil && e.Usage() == nil, "%T", kind)
	}
}

// describeFields gives "number:name" for each stored field of a struct, and fails if two have one number.
func describeFields(t *testing.T, record reflect.Type) string {
	var words []string
	used := map[string]bool{}
	for _, field := range reflect.VisibleFields(record) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous || name == "-" && field.Tag.Get("cbor") == "" {
			continue
		} else if name == "-" {
			name = field.Name
		}
		number, options, _ := strings.Cut(field.Tag.Get("cbor"), ",")
		require.Contains(t, options, "keyasint", "%s.%s has no number", record, field.Name)
		require.False(t, used[number], "%s has the number %s twice", record, number)
		used[number], words = true, append(words, " "+number+":"+name)
	}
	return record.Name() + strings.Join(words, "") + "\n"
}

// Users' stores hold these numbers. The file may only gain lines after the last kind, and fields within a line.
func TestTheNumbersOfKindsAndFieldsStayAsTheyAre(t *testing.T) {
	t.Parallel()
	var got strings.Builder
	got.WriteString(describeFields(t, reflect.TypeFor[journal.Epoch]()))
	got.WriteString(describeFields(t, reflect.TypeFor[journal.Parent]()))
	for i, kind := range journal.Kinds {
		got.WriteString(strconv.Itoa(i) + " " + describeFields(t, reflect.TypeOf(kind)))
	}
	want, err := os.ReadFile("testdata/stored_numbers.txt")
	require.NoError(t, err)
	require.Equal(t, string(want), got.String())
}

func TestAnUnknownTypeOfEventIsNotParsed(t *testing.T) {
	t.Parallel()
	_, err := journal.ParseBody("Later", []byte("{}"))
	require.ErrorContains(t, err, `"Later"`)
}

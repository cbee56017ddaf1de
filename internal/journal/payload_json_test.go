package journal

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// fill gives v a value that is not its type's zero.
func fill(v reflect.Value) {
	switch v.Interface().(type) {
	case time.Time:
		v.Set(reflect.ValueOf(time.Date(2026, 1, 2, 3, 4, 5, 6000, time.UTC)))
		return
	case json.RawMessage:
		v.SetBytes([]byte(`[{"b":1.50,"a":"<>"}]`))
		return
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString("a\"\\\n<é>\x00")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem())) // What it points at is zero, and must be written all the same.
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
	case reflect.Map:
		v.Set(reflect.ValueOf(map[string]int{"b": 1, "a": 2}))
	default:
		v.Set(reflect.ValueOf(-7).Convert(v.Type()))
	}
}

func TestAPayloadIsEncodedAsItsTagsSayAndReadBack(t *testing.T) {
	t.Parallel()
	same := func(p *Payload) {
		want, err := Marshal(p)
		require.NoError(t, err)
		got, err := p.AppendJSON([]byte("before"))
		require.NoError(t, err)
		require.Equal(t, "before"+string(want), string(got))

		read := Payload{TaskName: "left over"}
		require.NoError(t, read.Decode(want))
		require.Equal(t, *p, read)
		require.Equal(t, p.Identity != "", bytes.HasPrefix(want, PayloadPrefix(p.Identity)))
	}
	same(&Payload{Identity: "t:key:\"", Usage: []byte(`[{"a":"\udc59","a":1e999}]`)})
	var all Payload
	same(&all)
	for i := range reflect.TypeFor[Payload]().NumField() {
		var one Payload
		for _, p := range []*Payload{&one, &all} {
			fill(reflect.ValueOf(p).Elem().Field(i))
			same(p)
		}
	}

	_, err := (&Payload{Usage: []byte("[")}).AppendJSON(nil)
	require.Error(t, err)
}

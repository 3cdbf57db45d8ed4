package bincode

import (
	"encoding/binary"
	"math"
	"reflect"
	"testing"
)

type leaf struct {
	Name string
	Data []byte
}

type sample struct {
	Flag         bool
	Signed       int32
	Unsigned     uint64
	Narrow       float32
	Box          [2]float64
	Digest       [4]byte
	Leaves, None []leaf
	Some, Absent *leaf
}

var example = sample{
	true, -7, math.MaxUint64, 0.1, [2]float64{math.Inf(-1), 1e-300}, [4]byte{1, 2, 3, 4},
	[]leaf{{"a", []byte("bytes")}, {}, {"é", make([]byte, 2000)}}, nil, &leaf{}, nil,
}

func TestRoundTrip(t *testing.T) {
	got, err := Unmarshal[sample](Marshal(&example))
	if err != nil || !reflect.DeepEqual(*got, example) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestOtherDataIsRefused(t *testing.T) {
	data := Marshal(&example)
	for length := range data {
		if _, err := Unmarshal[sample](data[:length]); err == nil {
			t.Fatalf("%d of %d bytes were accepted", length, len(data))
		}
	}
	if _, err := Unmarshal[sample](append(data, 0)); err == nil {
		t.Error("a further byte was accepted")
	}
	if _, err := Unmarshal[struct{ Width int }](Marshal(&struct{ Height int }{3})); err == nil {
		t.Error("another field was accepted")
	}
	vast := binary.AppendUvarint(layoutOf(reflect.TypeFor[[]leaf]())[:8:8], 1<<60)
	if _, err := Unmarshal[[]leaf](vast); err == nil {
		t.Error("a false length was accepted")
	}
}

func FuzzUnmarshal(f *testing.F) {
	f.Add(Marshal(&example))
	f.Fuzz(func(t *testing.T, data []byte) {
		if value, err := Unmarshal[sample](data); err == nil && len(Marshal(value)) > 2*len(data) {
			t.Errorf("%d bytes gave a value of %d", len(data), len(Marshal(value)))
		}
	})
}

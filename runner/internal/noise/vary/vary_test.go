package vary

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/retake/retake/suite/trace"
)

func TestBetween(t *testing.T) {
	const first, second = "0b9f6c1e-51a7-4c0e-9d52-7f3e2a8c4d10", "7d2c4e90-3b1f-4a65-8e07-c5a9f1b3d624"
	for _, row := range []struct {
		why, recorded, now string
		want               []Kind
	}{
		{"an amount is a choice", `pay {"eur":9}`, `pay {"eur":90}`, []Kind{Chosen}},
		{"an id may be made anew", `pay {"key":"` + first + `"}`, `pay {"key":"` + second + `"}`, []Kind{Generated}},
		{"so may one that is added", `pay {}`, `pay {"key":"` + first + `"}`, []Kind{Added}},
		{"or several under one field", `pay {}`, `pay {"meta":{"id":"` + first + `","at":1930000000}}`, []Kind{Added}},
		{"but not beside a choice", `pay {}`, `pay {"meta":{"id":"` + first + `","rush":true}}`, []Kind{Chosen}},
		{"an id inside a text", `log {"text":"job ` + first + ` ok"}`, `log {"text":"job ` + second + ` ok"}`, []Kind{Generated}},
		{"does not hide the rest of it", `log {"text":"job ` + first + ` ok"}`, `log {"text":"job ` + second + ` lost"}`, []Kind{Chosen}},
		{"an id in an address", `/files/` + first + ` {}`, `/files/` + second + ` {}`, []Kind{Generated}},
		{"another address is another call", `/files/` + first + ` {}`, `/users/` + second + ` {}`, nil},
	} {
		read := func(text string) Call {
			name, args, _ := strings.Cut(text, " ")
			return Call{name, trace.JSON(args)}
		}
		points, _ := Between(read(row.recorded), read(row.now))
		var got []Kind
		for _, point := range points {
			got = append(got, point.Kind)
		}
		if !slices.Equal(got, row.want) {
			t.Errorf("%s: got %v, want the kinds %v", row.why, points, row.want)
		}
	}
}

func TestVaries(t *testing.T) {
	now := time.Date(2031, 3, 9, 12, 0, 0, 0, time.UTC)
	for value, want := range map[string]bool{
		"2031-03-09T11:59:58Z":          true,
		"2031-03-09 12:00:01.25":        true,
		"2031-03-09T13:00:00+01:00":     true,
		"2031-03-09":                    true,
		fmt.Sprint(now.Unix()):          true,
		fmt.Sprint(now.UnixMilli() - 9): true,
		"2031-03-08T12:00:00Z":          false,
		"2031-04-01":                    false,
		"4711000":                       false,
		"tenant-0b9f6c1e":               false,
	} {
		if got := Varies(Point{Value: value}, Point{Value: value}, now); got != want {
			t.Errorf("%s, twice: varies is %v", value, got)
		}
	}
	if !Varies(Point{Value: "a1"}, Point{Value: "b2"}, now) {
		t.Error("two values that differ do not vary")
	}
}

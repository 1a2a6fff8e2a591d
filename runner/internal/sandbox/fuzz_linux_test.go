package sandbox

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func FuzzAddresses(f *testing.F) {
	f.Add("[::1]:8080")
	f.Add("Shop.Test.")
	f.Add("127.0.0.1 localhost shop.test # a comment\n::1\tip6")
	f.Fuzz(func(t *testing.T, text string) {
		if to, ok := parseDestination(text, 80); ok && (to.port < 1 || to.port > 65535 || to.host != strings.ToLower(to.host)) {
			t.Errorf("%q is %+v", text, to)
		}
		for address, names := range parseHosts(text) {
			if !address.IsValid() || len(names) == 0 || strings.Contains(strings.Join(names, ""), "#") {
				t.Errorf("%q gives %v the names %q", text, address, names)
			}
		}
	})
}

func FuzzOrders(f *testing.F) {
	f.Add("/bin/sh", "-c\x00\x003", "A=\xff")
	f.Fuzz(func(t *testing.T, path, argv, env string) {
		sent := orders{command: command{path: strings.ReplaceAll(path, "\x00", ""), argv: strings.Split(argv, "\x00"), env: strings.Split(env, "\x00")}}
		got, err := readOrders(bytes.NewReader(sent.encode()))
		if err != nil || got.path != sent.path || !slices.Equal(got.argv, sent.argv) || !slices.Equal(got.env, sent.env) {
			t.Errorf("sent %+v, got %+v, %v", sent, got, err)
		}
	})
}

package github

import "testing"

// Whatever a comment is edited to, its stamp keeps its run when it is written and read again.
func FuzzReadStamp(f *testing.F) {
	f.Add(marker("key") + "\n" + stamp{head: "abc", run: Run{ID: 7, Attempt: 2}}.String() + "\ntext")
	f.Fuzz(func(t *testing.T, body string) {
		s := readStamp(body)
		if again := readStamp("\n" + s.String()); again.run != s.run || again.relayed != s.relayed {
			t.Errorf("%q is %+v, and then %+v", body, s, again)
		}
	})
}

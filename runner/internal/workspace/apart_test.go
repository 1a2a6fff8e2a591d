package workspace

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/transform"

	"github.com/retake/retake/runner/internal/sandbox"
)

func TestAProgramApartHasItsOwnFilesAtTheShownPath(t *testing.T) {
	eachMode(t, calc, func(t *testing.T, p *project) {
		c := p.prepare()
		take := p.open(c, ".")
		const script = `read path; echo x > "$path"; echo x > "$0"; echo x > "$NAMED"; ls; pwd`
		output := sandbox.NewTail(1 << 10)
		spec := p.spec(c)
		spec.Argv = []string{"sh", "-ec", script, Path + "/src/by-argument"}
		spec.Dir = Path + "/src"
		spec.Env = func(string) []string { return append([]string{"NAMED=" + Path + "/src/by-variable"}, p.Env...) }
		spec.Stdin = strings.NewReader(Path + "/src/by-input\n")
		spec.Stdout = output
		process, err := c.StartApart(t.Context(), spec, Place{Folder: "."})
		if err != nil {
			t.Fatal(err)
		}
		_, _ = process.Wait() // the output shows a failure
		same(t, "its output", output.String(), "by-argument\nby-input\nby-variable\ncalc.py\n"+Path+"/src")
		same(t, "the take's changes", p.summary(take), "")
		same(t, "the checkout", p.shell("git status --porcelain"), "")
	})
}

func TestAReplacerWorksOnAStreamInPieces(t *testing.T) {
	long := strings.Repeat("/a/b ", 3000)
	for _, row := range []struct{ why, in, want string }{
		{"each place is replaced", "/a/b /a/b/c", "/longer /longer/c"},
		{"a false start hides nothing", "/a/a/b", "/a/longer"},
		{"a start at the end is kept", "x /a/", "x /a/"},
		{"the result may outgrow a buffer", long, strings.Repeat("/longer ", 3000)},
	} {
		for _, in := range []io.Reader{strings.NewReader(row.in), iotest.OneByteReader(strings.NewReader(row.in))} {
			got, err := io.ReadAll(transform.NewReader(in, replaceInJSON("/a/b", "/longer")))
			if err != nil {
				t.Fatal(err)
			}
			same(t, row.why, string(got), row.want)
		}
	}
}

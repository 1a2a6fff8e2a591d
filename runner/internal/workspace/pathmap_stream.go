package workspace

import (
	"bytes"
	"strings"

	"golang.org/x/text/transform"

	"github.com/retake/retake/runner/internal/sandbox"
)

// mapProgram leads a program that was described with the shown path into the copy. Its input and output are lines of
// JSON, which name the shown path outside it.
func (m pathMap) mapProgram(p sandbox.Program) sandbox.Program {
	env := p.Env
	p.Env = func(gateway string) []string { return m.revealEach(env(gateway)) }
	p.Argv = m.revealEach(p.Argv)
	p.Dir = strings.ReplaceAll(p.Dir, m.shown, m.actual)
	p.Stdin = transform.NewReader(p.Stdin, replaceInJSON(m.shown, m.actual))
	// The writer needs no Close: it holds nothing back after the end of a line.
	p.Stdout = transform.NewWriter(p.Stdout, replaceInJSON(m.actual, m.shown))
	return p
}

func (m pathMap) revealEach(texts []string) []string {
	revealed := make([]string, len(texts))
	for i, text := range texts {
		revealed[i] = strings.ReplaceAll(text, m.shown, m.actual)
	}
	return revealed
}

// A replacer replaces some bytes in a stream, however that is cut into pieces. It holds back only what may be their
// start.
type replacer struct {
	transform.NopResetter
	old, new []byte
}

func replaceInJSON(oldPath, newPath string) replacer {
	return replacer{old: inJSON(oldPath), new: inJSON(newPath)}
}

func (r replacer) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		rest := src[read:]
		in := rest[:1]
		out := in
		switch {
		case bytes.HasPrefix(rest, r.old):
			in = r.old
			out = r.new
		case !atEOF && bytes.HasPrefix(r.old, rest):
			return written, read, transform.ErrShortSrc
		}
		if len(out) > len(dst)-written {
			return written, read, transform.ErrShortDst
		}
		written += copy(dst[written:], out)
		read += len(in)
	}
	return written, read, nil
}

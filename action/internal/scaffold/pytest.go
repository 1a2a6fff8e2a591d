package scaffold

import (
	"path"
	"strings"
)

// pytestSuites finds tests that run the agent against a real model. Each test is then a case, and its id the input.
func pytestSuites(p *project) []Guess {
	for _, s := range p.sources {
		name := path.Base(s.file)
		isTestFile := strings.HasPrefix(name, "test_") || strings.HasSuffix(name, "_test.py")
		if s.language.name != python || !isTestFile || !p.usesPytest(s) {
			continue
		}
		test := capture(`^(?:async )?def (test\w*)`, s.code)
		isMocked := containsAny(strings.ToLower(s.code), "mock", "patch", "fake", "testmodel")
		callsAgent := matches(`\b(?:a?invoke|a?stream|a?run|create|agent|ask|chat|answer)\w*\(`, s.code)
		if test == "" || isMocked || !callsAgent || p.modelClient(s) == nil {
			continue
		}
		home := p.pythonHome(s)
		g := Guess{
			Agent:      p.inPython(home, "python", "-m", "pytest", "-q", "{input}"),
			What:       "what the tests in " + s.file + " run",
			Input:      below(home, s.file) + "::" + test,
			source:     s,
			signs:      []string{"is run by pytest", "mocks nothing"},
			takesInput: true,
			points:     -4, // a test sees less of the agent than its own entry does
		}
		g.NoStdin = true
		g.Env = p.pythonPath(home, home, p.importsOf(s)...)
		return []Guess{g}
	}
	return nil
}

func (p *project) usesPytest(test *source) bool {
	home := p.pythonHome(test)
	settings := test.code
	for _, file := range append([]string{"requirements-dev.txt", "tox.ini"}, pythonSettings...) {
		settings += p.read(home, file)
	}
	hasConftest := p.has(p.nearest(test.folder(), "conftest.py"), "conftest.py")
	return hasConftest || p.has(home, "pytest.ini") || strings.Contains(settings, "pytest")
}

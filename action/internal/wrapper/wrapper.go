// Package wrapper holds the files that "retake init --wrapper" writes into a project.
package wrapper

import (
	"embed"
	"fmt"
	"slices"
	"strings"
)

//go:embed retake.py retake.mjs retake.ts retake/retake.go
var sources embed.FS

// A Wrapper is one language's file.
type Wrapper struct {
	// Names are what a user may call the language, the usual one first.
	Names []string
	// Path is where the file goes, below the project's folder.
	Path string
	// Use is an example.
	Use string
}

var wrappers = []Wrapper{
	{[]string{"python", "py"}, "retake.py", "from retake import wrap\n\n@wrap\ndef save_order(order: str) -> str: ..."},
	{[]string{"javascript", "js", "node"}, "retake.mjs", "import { wrap } from \"./retake.mjs\";\n\nconst saveOrder = wrap(\"save_order\", async ({ order }) => { ... });"},
	{[]string{"typescript", "ts"}, "retake.ts", "import { wrap } from \"./retake.js\";\n\nconst saveOrder = wrap(\"save_order\", async ({ order }: Args) => { ... });"},
	{[]string{"go", "golang"}, "retake/retake.go", "var saveOrder = retake.Wrap(\"save_order\", func(ctx context.Context, args Args) (string, error) { ... })"},
}

// Languages lists the usual names.
func Languages() (names []string) {
	for _, w := range wrappers {
		names = append(names, w.Names[0])
	}
	return names
}

// For returns the wrapper of a language, and its source.
func For(language string) (Wrapper, []byte, error) {
	for _, w := range wrappers {
		if slices.Contains(w.Names, strings.ToLower(language)) {
			source, err := sources.ReadFile(w.Path)
			return w, source, err
		}
	}
	return Wrapper{}, nil, fmt.Errorf("there is no wrapper for %q; use one of %s, or write one from the protocol in docs/tools.md", language, strings.Join(Languages(), ", "))
}

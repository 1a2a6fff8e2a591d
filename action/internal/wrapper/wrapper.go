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
	{
		Names: []string{"python", "py"},
		Path:  "retake.py",
		Use: `from retake import wrap

@wrap
def save_order(order: str) -> str: ...`,
	},
	{
		Names: []string{"javascript", "js", "node"},
		Path:  "retake.mjs",
		Use: `import { wrap } from "./retake.mjs";

const saveOrder = wrap("save_order", async ({ order }) => { ... });`,
	},
	{
		Names: []string{"typescript", "ts"},
		Path:  "retake.ts",
		Use: `import { wrap } from "./retake.js";

const saveOrder = wrap("save_order", async ({ order }: Args) => { ... });`,
	},
	{
		Names: []string{"go", "golang"},
		Path:  "retake/retake.go",
		Use: `var saveOrder = retake.Wrap("save_order", ` +
			`func(ctx context.Context, args Args) (string, error) { ... })`,
	},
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
	return Wrapper{}, nil, fmt.Errorf(
		"there is no wrapper for %q; use one of %s, or write one from the protocol in docs/tools.md",
		language, strings.Join(Languages(), ", "))
}

package action

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/retake/retake/action/internal/paths"
)

// A layer may import its own packages, and those of the layers after it.
var layers = []string{"action", "report", "runner", "suite"}

// eachSource parses the files of the layers, tests and other modules apart.
func eachSource(t *testing.T, visit func(path string, layer int, file *ast.File)) {
	t.Helper()
	for i, layer := range layers {
		seen := 0
		err := fs.WalkDir(os.DirFS(".."), layer, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.Name() == "testdata" || entry.Name() == "node_modules" || entry.IsDir() && paths.Exists("../"+path+"/go.mod"):
				return fs.SkipDir
			case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
				return nil
			}
			file, err := parser.ParseFile(token.NewFileSet(), "../"+path, nil, parser.SkipObjectResolution)
			if err == nil {
				seen++
				visit(path, i, file)
			}
			return err
		})
		if err != nil || seen == 0 {
			t.Fatalf("%s: %d files read, error %v", layer, seen, err)
		}
	}
}

func TestImportsRunOneWay(t *testing.T) {
	eachSource(t, func(path string, layer int, file *ast.File) {
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if own, ok := strings.CutPrefix(imported, "github.com/retake/retake/"); ok {
				if top, _, _ := strings.Cut(own, "/"); slices.Index(layers, top) < layer {
					t.Errorf("%s imports %s; imports run %s", path, own, strings.Join(layers, " -> "))
				}
			}
		}
	})
}

func TestOnlyActionReadsTheEnvironment(t *testing.T) {
	readers := []string{"Getenv", "LookupEnv", "Environ", "ExpandEnv"}
	eachSource(t, func(path string, layer int, file *ast.File) {
		ast.Inspect(file, func(node ast.Node) bool {
			if use, ok := node.(*ast.SelectorExpr); ok && layer > 0 && slices.Contains(readers, use.Sel.Name) {
				if pkg, ok := use.X.(*ast.Ident); ok && slices.Contains([]string{"os", "syscall", "unix", "windows"}, pkg.Name) {
					t.Errorf("%s uses %s.%s; take the value as an argument from package action", path, pkg.Name, use.Sel.Name)
				}
			}
			return true
		})
	})
}

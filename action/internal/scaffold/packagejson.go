package scaffold

import (
	"cmp"
	"fmt"
	"path"

	"github.com/tidwall/gjson"
)

func (p *project) packageJSON(home string) gjson.Result {
	return gjson.Parse(p.read(home, "package.json"))
}

func (p *project) dependsOn(home, name string) bool {
	settings := p.packageJSON(home)
	name = gjson.Escape(name)
	return settings.Get("dependencies."+name).Exists() || settings.Get("devDependencies."+name).Exists()
}

// readPackageScripts notes the sources that a package.json starts, under "bin" and "scripts".
func (p *project) readPackageScripts(home string) {
	settings := p.packageJSON(home)
	file := path.Join(home, "package.json")
	for name, target := range settings.Get("bin").ForEach { // a bare string has no name
		by := fmt.Sprintf("the bin %q in %s", cmp.Or(name.Str, settings.Get("name").Str), file)
		p.declare(home, script{by: by, name: "cli"}, "node "+target.Str)
	}
	for name, line := range settings.Get("scripts").ForEach {
		p.declare(home, script{by: fmt.Sprintf("the script %q in %s", name.Str, file), name: name.Str}, line.Str)
	}
}

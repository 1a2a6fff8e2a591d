package suite

import (
	"encoding/json"

	"github.com/retake/retake/suite/internal/yamlread"
)

// Schema returns a JSON Schema of the manifest, for editors. It knows each key
// and its type; how keys may be combined is checked only by Load.
func Schema() []byte {
	root := manifestShape().Schema()
	root["$schema"] = "http://json-schema.org/draft-07/schema#"
	root["title"] = "Retake manifest"
	root["definitions"] = yamlread.Schema{"argument": argumentSchema()}
	out, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		panic(err) // it holds only maps, lists, text and numbers
	}
	return append(out, '\n')
}

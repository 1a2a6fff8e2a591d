package importer

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/trace"
)

// binaryKey marks bytes that are not text: {binaryKey: base64}.
const binaryKey = "_binary"

var cassetteHead = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(http_)?interactions:`) })

// readYAML returns a YAML document as JSON, with key order and digits kept.
func readYAML(in io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(in, maxYAML+1))
	if err != nil {
		return "", fmt.Errorf("cannot read on: %w", err)
	}
	if len(data) > maxYAML {
		return "", fmt.Errorf("the cassette is larger than the limit of %d MiB", maxYAML>>20)
	}
	var root yaml.Node
	if err := yaml.Unmarshal(data, &root); err != nil {
		return "", fmt.Errorf("not valid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	c := yamlConverter{budget: 1<<20 + maxAliasGrowth*len(data)}
	if err := c.node(&root, 0); err != nil {
		return "", err
	}
	return string(c.out), nil
}

type yamlConverter struct {
	out    []byte
	budget int
}

func (c *yamlConverter) node(n *yaml.Node, depth int) error {
	switch {
	case depth > maxYAMLDepth:
		return fmt.Errorf("line %d: YAML nested more than %d levels deep", n.Line, maxYAMLDepth)
	case len(c.out) > c.budget:
		return fmt.Errorf("its YAML aliases expand to more than %d times its size", maxAliasGrowth)
	case n.Kind == yaml.DocumentNode && len(n.Content) == 1:
		return c.node(n.Content[0], depth)
	case n.Kind == yaml.AliasNode:
		return c.node(n.Alias, depth+1)
	case n.Kind == yaml.ScalarNode:
		value, err := yamlScalar(n)
		c.out = append(c.out, value...)
		return err
	case n.Kind != yaml.MappingNode && n.Kind != yaml.SequenceNode:
		return errors.New("the YAML document is empty")
	}
	mapping := n.Kind == yaml.MappingNode
	c.out = append(c.out, pick(mapping, "{", "[")...)
	for i, child := range n.Content {
		if i > 0 {
			c.out = append(c.out, pick(mapping && i%2 == 1, ":", ",")...)
		}
		if mapping && i%2 == 0 {
			c.out = append(c.out, trace.String(child.Value)...)
		} else if err := c.node(child, depth+1); err != nil {
			return err
		}
	}
	c.out = append(c.out, pick(mapping, "}", "]")...)
	return nil
}

// Python and Ruby write YAML 1.1, in which 1e3 and 0o17 are strings.
var yamlNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+([eE][-+][0-9]+)?)?$`) })

func yamlScalar(n *yaml.Node) (trace.JSON, error) {
	switch tag := n.ShortTag(); {
	case tag == "!!null":
		return trace.JSON("null"), nil
	case tag == "!!bool":
		return trace.JSON(pick(strings.EqualFold(n.Value, "true"), "true", "false")), nil
	case (tag == "!!int" || tag == "!!float") && yamlNumber().MatchString(n.Value):
		return trace.JSON(n.Value), nil
	case tag == "!!binary" || tag == "!binary":
		encoded := strings.Join(strings.Fields(n.Value), "")
		data, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return nil, fmt.Errorf("line %d: the binary value is not base64", n.Line)
		}
		if utf8.Valid(data) {
			return trace.String(string(data)), nil
		}
		return object{}.text(binaryKey, encoded).json(), nil
	}
	return trace.String(n.Value), nil
}

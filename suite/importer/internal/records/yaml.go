package records

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/rawjson"
)

// The limits on a YAML document.
const (
	MaxYAML        = 32 << 20
	maxYAMLDepth   = 200
	maxAliasGrowth = 20 // times that aliases may multiply it
)

// BinaryKey marks bytes that are not text: they become the object {BinaryKey: base64}.
const BinaryKey = "_binary"

// YAML returns a YAML document as JSON, with key order and digits kept.
func YAML(in io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(in, MaxYAML+1))
	if err != nil {
		return "", fmt.Errorf("cannot read on: %w", err)
	}
	if len(data) > MaxYAML {
		return "", fmt.Errorf("the cassette is larger than the limit of %d MiB", MaxYAML>>20)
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
	case n.Kind == yaml.MappingNode:
		return c.mapping(n.Content, depth)
	case n.Kind == yaml.SequenceNode:
		return c.sequence(n.Content, depth)
	}
	return errors.New("the YAML document is empty")
}

func (c *yamlConverter) mapping(keysAndValues []*yaml.Node, depth int) error {
	c.out = append(c.out, '{')
	for i := 0; i+1 < len(keysAndValues); i += 2 {
		c.out = rawjson.AppendString(rawjson.Comma(c.out), keysAndValues[i].Value)
		c.out = append(c.out, ':')
		if err := c.node(keysAndValues[i+1], depth+1); err != nil {
			return err
		}
	}
	c.out = append(c.out, '}')
	return nil
}

func (c *yamlConverter) sequence(items []*yaml.Node, depth int) error {
	c.out = append(c.out, '[')
	for _, item := range items {
		c.out = rawjson.Comma(c.out)
		if err := c.node(item, depth+1); err != nil {
			return err
		}
	}
	c.out = append(c.out, ']')
	return nil
}

var plainNumber = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+([eE][-+][0-9]+)?)?$`)
})

// IsNumber reports whether text is a number both in JSON and in YAML 1.1, which
// Python and Ruby write. There, 1e3 and 0o17 are strings.
func IsNumber(text string) bool { return plainNumber().MatchString(text) }

func yamlScalar(n *yaml.Node) (rawjson.JSON, error) {
	switch n.ShortTag() {
	case "!!null":
		return rawjson.JSON("null"), nil
	case "!!bool":
		return strconv.AppendBool(nil, strings.EqualFold(n.Value, "true")), nil
	case "!!int", "!!float":
		if IsNumber(n.Value) {
			return rawjson.JSON(n.Value), nil
		}
	case "!!binary", "!binary":
		return yamlBinary(n)
	}
	return rawjson.String(n.Value), nil
}

func yamlBinary(n *yaml.Node) (rawjson.JSON, error) {
	encoded := strings.Join(strings.Fields(n.Value), "")
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, fmt.Errorf("line %d: the binary value is not base64", n.Line)
	}
	if utf8.Valid(data) {
		return rawjson.String(string(data)), nil
	}
	return rawjson.Object{}.Text(BinaryKey, encoded).JSON(), nil
}

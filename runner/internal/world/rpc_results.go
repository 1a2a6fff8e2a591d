package world

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

func copyAnswer(c, recorded *trace.RPC) {
	c.Result = recorded.Result
	c.Error = recorded.Error
	c.Notices = recorded.Notices
	c.Replies = recorded.Replies
	c.Status = recorded.Status
	c.Header = recorded.Header
	c.Lost = recorded.Lost
}

// dropNotices leaves out what the server sent beside its answer, which it said only once.
func dropNotices(c *trace.RPC) {
	c.Notices = nil
	c.Replies = nil
}

// respondToRPC answers an RPC with a result that is in the shape which a model gets.
func respondToRPC(c *trace.RPC, result *trace.Result) {
	text, value := textAndValue(result, c.From)
	switch {
	case c.Via == trace.ViaWrapper && result.Error:
		c.Error = fmt.Appendf(nil, `{"message":%s}`, trace.String(text))
	case c.Via == trace.ViaWrapper && c.From == trace.FromStub:
		c.Result = result.Content
	case c.Via == trace.ViaWrapper:
		c.Result = value
	case c.Method != trace.ToolsCall && result.Error:
		c.Error = fmt.Appendf(nil, `{"code":-32602,"message":%s}`, trace.String(text))
	case c.Method != trace.ToolsCall, gjson.GetBytes(value, "content.0.type").Exists():
		c.Result = value
	case result.Error:
		c.Result = toolResult(text, `,"isError":true`)
	case gjson.ParseBytes(value).IsObject():
		c.Result = toolResult(text, `,"structuredContent":`+string(value))
	default:
		c.Result = toolResult(text, "")
	}
}

// textAndValue returns a result as text, and as the JSON that the text spells or else as a string.
func textAndValue(result *trace.Result, from trace.From) (string, trace.JSON) {
	if from == trace.FromStub && gjson.ParseBytes(result.Content).Type == gjson.JSON {
		return string(result.Content), result.Content // its author chose that shape
	}
	text := result.Text()
	if trace.Valid([]byte(text)) == nil {
		return text, trace.JSON(text)
	}
	return text, trace.String(text)
}

// toolResult returns an MCP tool's result of one text, with more members after it.
func toolResult(text, members string) trace.JSON {
	return fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}]%s}`, trace.String(text), members)
}

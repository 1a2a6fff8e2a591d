// Package tools has only tests. They record and replay HTTP tools, MCP servers
// and wrapped functions with the real binary and real clients, on Linux.
package tools

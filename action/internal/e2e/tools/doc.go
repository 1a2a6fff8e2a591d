// Package tools has only tests. They record and replay HTTP tools, MCP servers
// and wrapped functions with the real binary and real clients, on Linux.
// They are slow, and run only under RETAKE_TEST_ALL=1.
package tools

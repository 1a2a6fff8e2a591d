// Package mcp is the channel for MCP, over stdio and over HTTP, and for wrapped functions. It turns their messages
// into RPCs for the take's world, and the answers back into messages.
package mcp

import "net/http"

// A Channel serves the RPCs of one take. Replay and Record each make one.
type Channel interface {
	// ServeRemote handles a request of MCP's streamable HTTP transport, and reports whether r is one.
	ServeRemote(w http.ResponseWriter, r *http.Request, body []byte) bool

	serveShim(w http.ResponseWriter, r *http.Request)
	serveWrappedCall(w http.ResponseWriter, r *http.Request)
	serveWrappedReturn(w http.ResponseWriter, r *http.Request)
}

// localPaths are where the shim and the wrappers send their requests, below the gateway's base URL.
var localPaths = map[string]func(Channel, http.ResponseWriter, *http.Request){
	ShimPath:         Channel.serveShim,
	"wrapper/call":   Channel.serveWrappedCall,
	"wrapper/return": Channel.serveWrappedReturn,
}

// ServeLocal handles what the shim and the wrappers send to path.
func ServeLocal(c Channel, w http.ResponseWriter, r *http.Request, path string) {
	serve := localPaths[path]
	switch {
	case serve == nil:
		http.NotFound(w, r)
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "retake: use POST", http.StatusMethodNotAllowed)
	default:
		serve(c, w, r)
	}
}

package mcp

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/environ"
)

// MCP clients strip a server's environment of nearly all but PATH. This file lets the shim be found, and find the
// gateway, with that alone.

// GatewayVariable holds the gateway's base URL, for the shim and the wrappers.
const GatewayVariable = "RETAKE_GATEWAY"

// gatewayEntry starts the name of an entry of PATH that is no folder, and spells the gateway's URL.
const gatewayEntry = "retake-gateway-"

// LinkShim makes this program available as "retake" in dir, so that an agent starts the same version whether or not
// one is installed. It returns the folder to put on PATH.
func LinkShim(dir string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	link := filepath.Join(dir, "retake")
	if strings.EqualFold(filepath.Ext(self), ".exe") {
		link += ".exe"
	}
	if os.Symlink(self, link) != nil && os.Link(self, link) != nil {
		return filepath.Dir(self), nil
	}
	return filepath.Abs(dir)
}

// OfferShim puts the shim's folder and the gateway's base URL on PATH.
func OfferShim(env environ.Map, folder, base string) {
	name := env.PathName()
	entries := slices.DeleteFunc(filepath.SplitList(env[name]), func(entry string) bool {
		return gatewayIn(entry) != ""
	})
	spelled := filepath.Join(folder, gatewayEntry+hex.EncodeToString([]byte(base)))
	entries = slices.Concat([]string{folder}, entries, []string{spelled})
	env[name] = strings.Join(entries, string(filepath.ListSeparator))
}

// FindGateway returns the gateway's base URL from an environment, or "".
func FindGateway(env environ.Map) string {
	if base := env[GatewayVariable]; base != "" {
		return base
	}
	for _, entry := range filepath.SplitList(env[env.PathName()]) {
		if base := gatewayIn(entry); base != "" {
			return base
		}
	}
	return ""
}

func gatewayIn(entry string) string {
	spelled, ok := strings.CutPrefix(filepath.Base(entry), gatewayEntry)
	address, err := hex.DecodeString(spelled)
	if !ok || err != nil {
		return ""
	}
	return string(address)
}

package sandbox

import (
	"encoding/pem"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/retake/retake/suite/trace"
)

// bundleVariables each name a file that replaces some client's roots.
var bundleVariables = []string{
	"AWS_CA_BUNDLE", "CURL_CA_BUNDLE", "DENO_CERT", "GIT_SSL_CAINFO", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
	"HTTPLIB2_CA_CERTS", "NIX_SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE",
}

// nodeVariable adds to Node's own roots. Its file is kept small, because Node parses it at every start.
const nodeVariable = "NODE_EXTRA_CA_CERTS"

var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", // Debian, Ubuntu, Arch
	"/etc/pki/tls/certs/ca-bundle.crt",   // Fedora, RHEL
	"/etc/ssl/ca-bundle.pem",             // SUSE
	"/etc/ssl/cert.pem",                  // Alpine, macOS
}

// variables returns the settings that make a child trust the CA, the system's roots, and what env already names.
func (ca *CA) variables(env []string, dir string) ([]string, error) {
	named := func(names ...string) (paths []string) {
		for _, name := range names {
			if path := getenv(env, name); path != "" && !slices.Contains(paths, within(dir, path)) {
				paths = append(paths, within(dir, path))
			}
		}
		return paths
	}
	extra, err := ca.bundle(named(nodeVariable))
	if err != nil {
		return nil, err
	}
	full, err := ca.bundle(slices.Concat(named(bundleVariables...), named(nodeVariable), systemBundles))
	if err != nil {
		return nil, err
	}
	variables := []string{nodeVariable + "=" + extra}
	for _, name := range bundleVariables {
		variables = append(variables, name+"="+full)
	}
	return variables, nil
}

// bundle returns a file with the CA's certificate and those in sources. Keys in a source are left out.
func (ca *CA) bundle(sources []string) (string, error) {
	return ca.file("bundle\x00"+strings.Join(sources, "\x00"), ".pem", func() []byte {
		out := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.cert.Raw})
		seen := map[string]bool{}
		for _, source := range sources {
			for block, rest := pem.Decode(readText(source)); block != nil; block, rest = pem.Decode(rest) {
				if strings.HasSuffix(block.Type, "CERTIFICATE") && !seen[string(block.Bytes)] {
					seen[string(block.Bytes)] = true
					out = append(out, pem.EncodeToMemory(block)...)
				}
			}
		}
		return out
	})
}

// readText returns what can be read of a text file. A missing bundle gave the child no roots either.
func readText(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	text, _ := io.ReadAll(trace.TextReader(file))
	return text
}

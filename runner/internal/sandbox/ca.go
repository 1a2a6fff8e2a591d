package sandbox

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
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

// A CA is a throw-away certificate authority. Its key never leaves memory, and only the processes that are
// started with it trust it. It is safe for concurrent use.
type CA struct {
	cert         *x509.Certificate
	key, leafKey *ecdsa.PrivateKey

	mu     sync.Mutex
	dir    string // made on first use
	closed bool
	files  map[string]string // paths, by what the file was made from
	leaves map[string]*tls.Certificate
}

// NewCA makes a CA. Close removes its files.
func NewCA() (*CA, error) {
	ca := &CA{files: map[string]string{}, leaves: map[string]*tls.Certificate{}}
	var err error
	if ca.key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
		return nil, err
	}
	if ca.leafKey, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
		return nil, err
	}
	// The name is unique because OpenSSL picks an issuer by name, and a bundle may hold an outer run's CA.
	root := certificateTemplate("Retake throw-away CA " + rand.Text()[:8])
	root.IsCA, root.MaxPathLenZero, root.KeyUsage = true, true, x509.KeyUsageCertSign|x509.KeyUsageCRLSign
	der, err := x509.CreateCertificate(rand.Reader, root, root, ca.key.Public(), ca.key)
	if err != nil {
		return nil, err
	}
	if ca.cert, err = x509.ParseCertificate(der); err != nil {
		return nil, err
	}
	return ca, nil
}

// Close removes the files that were written for children.
func (ca *CA) Close() error {
	ca.mu.Lock()
	defer ca.mu.Unlock()
	ca.closed = true
	return os.RemoveAll(ca.dir)
}

func certificateTemplate(name string) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotBefore:             now.Add(-24 * time.Hour),
		NotAfter:              now.Add(30 * 24 * time.Hour),
		BasicConstraintsValid: true,
	}
}

// leaf returns a server certificate for a host name or an IP address.
func (ca *CA) leaf(host string) (*tls.Certificate, error) {
	ca.mu.Lock()
	defer ca.mu.Unlock()
	if leaf := ca.leaves[host]; leaf != nil {
		return leaf, nil
	}
	template := certificateTemplate("Retake")
	template.KeyUsage, template.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.cert, ca.leafKey.Public(), ca.key)
	if err != nil {
		return nil, err
	}
	ca.leaves[host] = &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: ca.leafKey}
	return ca.leaves[host], nil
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
			data, _ := os.ReadFile(source) // a missing bundle gave the child no roots either
			data = []byte(strings.TrimPrefix(string(data), "\ufeff"))
			for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
				if strings.HasSuffix(block.Type, "CERTIFICATE") && !seen[string(block.Bytes)] {
					seen[string(block.Bytes)] = true
					out = append(out, pem.EncodeToMemory(block)...)
				}
			}
		}
		return out
	})
}

// file returns the path of a temporary file that is written once for each key and lasts until Close.
func (ca *CA) file(key, extension string, content func() []byte) (string, error) {
	ca.mu.Lock()
	defer ca.mu.Unlock()
	if ca.closed {
		return "", errors.New("sandbox: the CA is closed")
	}
	if path, ok := ca.files[key]; ok {
		return path, nil
	}
	const failed = "write a temporary file for the agent: %w; free some space, or set TMPDIR"
	if ca.dir == "" {
		parent, err := filepath.Abs(os.TempDir())
		if err == nil {
			ca.dir, err = os.MkdirTemp(parent, "retake-ca-")
		}
		if err != nil {
			return "", fmt.Errorf(failed, err)
		}
	}
	path := filepath.Join(ca.dir, fmt.Sprint(len(ca.files), extension))
	if err := os.WriteFile(path, content(), 0o644); err != nil {
		return "", fmt.Errorf(failed, err)
	}
	ca.files[key] = path
	return path, nil
}

package sandbox

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/retake/retake/runner/internal/tempdir"
)

// A CA is a throw-away certificate authority. Its key never leaves memory, and only the processes that are
// started with it trust it. It is safe for concurrent use.
type CA struct {
	cert         *x509.Certificate
	key, leafKey *ecdsa.PrivateKey

	mu     sync.Mutex
	dir    *tempdir.Dir // made on first use
	closed bool
	files  map[string]string // paths, by what the file was made from
	leaves map[string]*tls.Certificate
}

// NewCA makes a CA. Close removes its files.
func NewCA() (*CA, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	leafKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	// The name is unique because OpenSSL picks an issuer by name, and a bundle may hold an outer run's CA.
	root := certificateTemplate("Retake throw-away CA " + rand.Text()[:8])
	root.IsCA = true
	root.MaxPathLenZero = true
	root.KeyUsage = x509.KeyUsageCertSign | x509.KeyUsageCRLSign
	der, err := x509.CreateCertificate(rand.Reader, root, root, key.Public(), key)
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	return &CA{
		cert: cert, key: key, leafKey: leafKey,
		files: map[string]string{}, leaves: map[string]*tls.Certificate{},
	}, nil
}

// Close removes the files that were written for children.
func (ca *CA) Close() error {
	ca.mu.Lock()
	defer ca.mu.Unlock()
	ca.closed = true
	return ca.dir.Remove()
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
	template.KeyUsage = x509.KeyUsageDigitalSignature
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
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
	if ca.dir == nil {
		dir, err := tempdir.Make(os.TempDir(), "ca")
		if err != nil {
			return "", fmt.Errorf(failed, err)
		}
		ca.dir = dir
	}
	path := filepath.Join(ca.dir.Path, fmt.Sprint(len(ca.files), extension))
	if err := os.WriteFile(path, content(), 0o644); err != nil {
		return "", fmt.Errorf(failed, err)
	}
	ca.files[key] = path
	return path, nil
}

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"
)

const probeTimeout = 30 * time.Second

// Probe seals a process that makes one request, and says why that cannot be done here. Nil means that it can.
func Probe(ca *CA, keepers *Keepers) error {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	var complaint strings.Builder
	p, err := Start(ctx, Spec{
		Argv: []string{"/proc/self/exe", probeArgument}, Dir: "/", Stderr: &complaint,
		Seal: true, CA: ca, Keepers: keepers, Gateway: http.NotFoundHandler(), Traffic: http.NotFoundHandler(),
	})
	if err != nil {
		return err
	}
	if code, err := p.Wait(); err != nil || code != 0 {
		missed := fmt.Errorf("a test request was not captured (exit code %d, %q)", code, complaint.String())
		return sealError(errors.Join(err, missed))
	}
	return nil
}

// sealError adds the most likely fix to the failure of a step.
func sealError(err error) error {
	return fmt.Errorf("cannot seal the network: %w; %s", err, advice(func(name string) string {
		value, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(name, ".", "/")) // most kernels lack some
		return strings.TrimSpace(string(value))
	}))
}

// advice names the kernel setting that forbids the seal, if a known one does.
func advice(sysctl func(name string) string) string {
	for _, known := range []struct{ name, blocking, cause, fix string }{
		{"kernel.apparmor_restrict_unprivileged_userns", "1", "AppArmor restricts user namespaces", "0"},
		{"kernel.unprivileged_userns_clone", "0", "user namespaces are switched off", "1"},
		{"user.max_user_namespaces", "0", "user namespaces are switched off", "15000"},
		{"user.max_net_namespaces", "0", "network namespaces are switched off", "15000"},
	} {
		if sysctl(known.name) == known.blocking {
			return fmt.Sprintf("%s here; run \"sudo sysctl -w %s=%s\"", known.cause, known.name, known.fix)
		}
	}
	return "the seal needs Linux 5.6 or later with user namespaces, which a container has only with --privileged"
}

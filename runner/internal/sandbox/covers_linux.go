package sandbox

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// covers lists the files to mount in the namespace, each followed by the path that it covers. They keep name
// lookups away from search domains, systemd-resolved, mDNS and nscd, and give the CA to a child whose environment
// was stripped.
func covers(ca *CA, bundle string) ([]string, error) {
	resolver, err := ca.file("resolv.conf", ".conf", func() []byte {
		return []byte(Resolver)
	})
	if err != nil {
		return nil, err
	}
	services, err := ca.file("nsswitch.conf", ".conf", func() []byte {
		original, _ := os.ReadFile("/etc/nsswitch.conf") // if there is none, nothing is covered
		return []byte(hostsFromDNS(string(original)))
	})
	if err != nil {
		return nil, err
	}
	mounts := []string{
		resolver, "/etc/resolv.conf",
		services, "/etc/nsswitch.conf",
		os.DevNull, "/var/run/nscd/socket",
	}
	for _, path := range systemBundles {
		mounts = append(mounts, bundle, path)
	}
	return mounts, nil
}

func hostsFromDNS(nsswitch string) string {
	lines := slices.DeleteFunc(strings.Split(nsswitch, "\n"), func(line string) bool {
		database, _, _ := strings.Cut(line, ":")
		return strings.TrimSpace(database) == "hosts"
	})
	return strings.Join(append(lines, "hosts: files dns\n"), "\n")
}

// mountFiles covers what is not covered yet. An earlier tree's cover is lost when the host replaces the file under it.
func mountFiles(mounts []string) error {
	for pair := range slices.Chunk(mounts, 2) {
		source := pair[0]
		target := pair[1]
		seen, err := os.Stat(target)
		if err != nil {
			continue
		}
		if cover, err := os.Stat(source); err == nil && os.SameFile(cover, seen) {
			continue
		}
		if err := unix.Mount(source, target, "", unix.MS_BIND, ""); err != nil {
			return fmt.Errorf("cover %s: %w", target, err)
		}
	}
	return nil
}

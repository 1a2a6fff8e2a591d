package workflow

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/retake/retake/action/internal/github"
	"github.com/retake/retake/action/internal/suiterun"
	"github.com/retake/retake/runner"
	"github.com/retake/retake/runner/verdict"
)

// maxUnpacked bounds what is taken out of one artifact, in bytes.
const maxUnpacked = 4 << 30

// fetchRun downloads the artifact behind a review into dir, and checks that its
// result is the one that the report was made from.
func fetchRun(ctx context.Context, client *github.Client, r review, dir string) (*suiterun.PastRun, error) {
	name := Inputs{Suite: r.suite, Label: r.label}.artifactName()
	file, err := os.Create(filepath.Join(dir, "artifact.zip"))
	if err != nil {
		return nil, err
	}
	err = errors.Join(client.Artifact(ctx, r.Run.ID, name, file), file.Close())
	if errors.Is(err, github.ErrNoArtifact) {
		return nil, fmt.Errorf("run %d has no artifact %s: it is still being uploaded, has expired, "+
			"or the workflow does not upload it; run the gate again", r.Run.ID, name)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot download the artifact %s: %w", name, err)
	}
	run, err := unpackRun(file.Name(), dir, r.digest)
	if err != nil {
		return nil, fmt.Errorf("the artifact %s: %w", name, err)
	}
	return run, nil
}

// unpackRun takes out the result, and the takes that the result names. No name in the archive chooses a path.
func unpackRun(file, dir, digest string) (*suiterun.PastRun, error) {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	u := &unpacker{archive: &archive.Reader, dir: dir, left: maxUnpacked}
	if err := u.unpack(suiterun.ResultFile, verdict.MaxResult); err != nil {
		return nil, err
	}
	found, err := digestOf(filepath.Join(dir, suiterun.ResultFile))
	if err != nil {
		return nil, err
	}
	if found != digest {
		return nil, errors.New("its result is not the one that the report shows; run the gate again")
	}
	run, err := suiterun.ReadRun(dir)
	if err != nil {
		return nil, err
	}
	for _, c := range run.Result.Cases {
		if c.Take == "" {
			continue
		}
		if err := u.unpack(runner.TakePath("", c.Name), u.left); err != nil {
			return nil, err
		}
	}
	return run, nil
}

type unpacker struct {
	archive *zip.Reader
	dir     string
	// left is how many more bytes may be written.
	left int64
}

func (u *unpacker) unpack(name string, limit int64) error {
	source, err := u.archive.Open(filepath.ToSlash(name))
	if err != nil {
		return err
	}
	defer source.Close()
	target := filepath.Join(u.dir, name)
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	file, err := os.Create(target)
	if err != nil {
		return err
	}
	n, err := io.Copy(file, io.LimitReader(source, limit+1))
	u.left -= n
	if n > limit {
		err = fmt.Errorf("%s is too large", name)
	}
	return errors.Join(err, file.Close())
}

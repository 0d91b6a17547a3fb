package catalog

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/vax11/vax11/formats"
	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/internal/version"
)

// ErrUnavailable says that a file is not here and cannot be downloaded.
var ErrUnavailable = errors.New("cannot be had")

// serverTimeout is how long a download may stall.
const serverTimeout = 20 * time.Second

// Fetch finds each of a system's files, and downloads those that are not here.
// It returns their paths, with "" for an optional one that cannot be had.
func (c *Catalog) Fetch(ctx context.Context, s *System) ([]string, error) {
	if c.Media != "" && !exists(c.Media) {
		c.notef("there is no media folder %s", c.Media)
	}
	paths := make([]string, len(s.Files))
	for i, f := range s.Files {
		var err error
		switch paths[i], err = c.fetch(ctx, s, f); {
		case ctx.Err() != nil:
			return nil, errInterrupted
		case errors.Is(err, ErrUnavailable) && f.Optional != "":
			c.notef("%v\nvax11: going on without it; %s", err, f.Optional)
		case err != nil:
			return nil, err
		}
	}
	return paths, nil
}

var errInterrupted = errors.New("interrupted")

// inMedia returns the path of the user's own copy of a file, or "". Some browsers unpack what they
// download, so the name may have lost its ".gz" or ".Z".
func (c *Catalog) inMedia(s *System, f File) string {
	if c.Media == "" {
		return ""
	}
	for _, name := range []string{f.Name, formats.PlainName(f.Name)} {
		if path := filepath.Join(c.Media, s.tapeName(), name); exists(path) {
			return path
		}
	}
	return ""
}

func inCache(s *System, f File) (string, error) {
	cache, err := image.CacheDir()
	return filepath.Join(cache, s.tapeName(), f.Name), err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (c *Catalog) fetch(ctx context.Context, s *System, f File) (string, error) {
	if path := c.inMedia(s, f); path != "" {
		return path, c.verify(path, path, f)
	}
	path, err := inCache(s, f)
	if err != nil {
		return "", err
	}
	if exists(path) {
		err := c.verify(path, path, f)
		if err == nil || c.Offline {
			return path, err
		}
		c.notef("%s is damaged, and will be downloaded again", path)
	}
	absent := "is not in the cache"
	if c.Media != "" {
		absent = "is not in " + filepath.Join(c.Media, s.tapeName())
	}
	switch {
	case s.Source == "":
		return "", fmt.Errorf("%s of %s %w: it %s, and has no source", f.Name, s.Name, ErrUnavailable, absent)
	case c.Offline:
		return "", fmt.Errorf("%s of %s %w: it %s, and downloads are off (--offline)", f.Name, s.Name, ErrUnavailable, absent)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	address := strings.TrimSuffix(s.Source, "/") + "/" + f.Name
	err = image.Create(path, true, func(out *os.File) error {
		if err := c.download(ctx, out, address, f.Name); err != nil {
			return err
		}
		if err := c.verify(out.Name(), "what came", f); err != nil {
			return networkError{err} // such as a hotel's login page
		}
		return nil
	})
	if netErr, ok := errors.AsType[networkError](err); ok {
		return "", fmt.Errorf("%s of %s %w: %s: %w", f.Name, s.Name, ErrUnavailable, address, netErr.error)
	}
	return path, err
}

// verify checks the file at path, which the user knows as origin.
func (c *Catalog) verify(path, origin string, f File) error {
	if c.NoVerify {
		return nil
	}
	const advice = "--no-verify uses it anyway"
	r, err := image.OpenReader(path)
	if err != nil {
		return err
	}
	defer r.Close() //nolint:errcheck // only read
	if len(f.SHA256) > 0 {
		hash := sha256.New()
		if _, err := io.Copy(hash, io.LimitReader(r.Raw(), formats.MaxUnpacked)); err != nil {
			return err
		}
		if sum := fmt.Sprintf("%x", hash.Sum(nil)); !slices.ContainsFunc(f.SHA256, func(s string) bool { return strings.EqualFold(s, sum) }) {
			return fmt.Errorf("%s has the wrong SHA-256, %s (%s)", origin, sum, advice)
		}
	}
	if f.Records > 0 {
		size, err := io.Copy(io.Discard, r)
		if want := int64(f.Records) * int64(f.Record); err == nil && size != want {
			return fmt.Errorf("%s holds %d bytes, not %d (%s)", origin, size, want, advice)
		}
		return err
	}
	return nil
}

// networkError is a failure of the server or the network, as opposed to this host's disk.
type networkError struct{ error }

func (c *Catalog) download(ctx context.Context, out io.Writer, address, name string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(serverTimeout, func() { cancel(fmt.Errorf("no answer for %v", serverTimeout)) })
	defer silence.Stop()
	failed := func(err error) error {
		if urlErr, ok := errors.AsType[*url.Error](err); ok {
			err = urlErr.Err // the caller gives the address
		}
		return networkError{cmp.Or(context.Cause(ctx), err)}
	}

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return failed(err)
	}
	request.Header.Set("User-Agent", "vax11/"+version.String())
	// Some servers call a .gz file gzip-encoded, and Go would then unpack it.
	request.Header.Set("Accept-Encoding", "identity")
	c.notef("downloading %s", address)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return failed(err)
	}
	defer response.Body.Close() //nolint:errcheck // only read
	if response.StatusCode != http.StatusOK {
		return failed(fmt.Errorf("%d %s", response.StatusCode, http.StatusText(response.StatusCode)))
	}

	bar := c.progress(response.ContentLength, name)
	defer bar.Close() //nolint:errcheck // only a display
	buf := make([]byte, 64<<10)
	for total := 0; ; {
		n, err := response.Body.Read(buf)
		silence.Reset(serverTimeout)
		if total += n; max(int64(total), response.ContentLength) > formats.MaxUnpacked {
			return failed(formats.ErrTooLarge)
		}
		if _, err := out.Write(buf[:n]); err != nil {
			return err
		}
		_ = bar.Add(n)
		if err == io.EOF {
			return nil
		} else if err != nil {
			return failed(err)
		}
	}
}

// progress returns a bar, which shows only on a terminal.
func (c *Catalog) progress(size int64, name string) *progressbar.ProgressBar {
	file, ok := c.Messages.(*os.File)
	if size <= 0 {
		size = -1
	}
	return progressbar.NewOptions64(size,
		progressbar.OptionSetVisibility(ok && term.IsTerminal(int(file.Fd()))),
		progressbar.OptionSetWriter(c.Messages),
		progressbar.OptionSetDescription(name),
		progressbar.OptionShowBytes(true),
		progressbar.OptionShowCount(),
		progressbar.OptionSetWidth(20),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionClearOnFinish(),
	)
}

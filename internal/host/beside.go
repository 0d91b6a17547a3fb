package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/vax11/vax11/guest/agent"
	"github.com/vax11/vax11/internal/host/control"
	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/sbi"
)

// This file lets a job run beside a machine that has its disks, by giving it copies of them.

// diskPiece is a message of the answer to doCopyDisks.
type diskPiece struct {
	Disk   int // an index of the request's paths
	Type   string
	Size   int64
	Offset int64
	Data   []byte

	Last  bool // this one holds nothing but any error
	Error string
}

// diskCopy is a copy of a disk, and the type of the drive that the disk is in.
type diskCopy struct {
	*image.Replica
	driveType string
}

// diskCopies are by the names of the disks' files.
type diskCopies map[string]diskCopy

func (copies diskCopies) close() {
	for _, c := range copies {
		c.Discard()
	}
}

// copyBusyDisks gets copies of those of the disks that this user's machines are writing to.
func copyBusyDisks(ctx context.Context, disks []Medium) (diskCopies, error) {
	r, copies := request{Do: doCopyDisks}, diskCopies{}
	for _, disk := range disks {
		path, err := filepath.Abs(disk.File)
		if err != nil {
			return nil, err
		}
		r.Paths = append(r.Paths, path)
	}
	machines, err := Machines(ctx)
	for _, m := range machines {
		if err == nil && m.PID != 0 {
			err = Named(m.Name).receiveDisks(ctx, r, disks, copies)
		}
	}
	return copies, err
}

func (n Named) receiveDisks(ctx context.Context, r request, disks []Medium, copies diskCopies) error {
	conn, err := n.call(r)
	if err != nil {
		return nil // it has just stopped, and so has no disks
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, conn.Close)()
	for {
		var piece diskPiece
		switch err := conn.Receive(&piece); {
		case err != nil:
			return n.lost(cmp.Or(ctx.Err(), err))
		case piece.Error != "":
			return fmt.Errorf("%s has the disk, and cannot give a copy of it: %s", n, piece.Error)
		case piece.Last:
			return nil
		}
		file := disks[piece.Disk].File
		if copies[file].Replica == nil {
			blank, err := image.NewReplica(piece.Size)
			if err != nil {
				return err
			}
			copies[file] = diskCopy{blank, piece.Type}
		}
		if err := copies[file].Put(piece.Offset, piece.Data); err != nil {
			return err
		}
	}
}

// openDiskImage opens a disk, or the copy that stands for it.
func (s *session) openDiskImage(medium *Medium) (*image.Disk, error) {
	c, ok := s.standIn(medium.File)
	if !ok {
		return image.OpenDisk(medium.File, s.imageOptions(*medium))
	}
	medium.Type = cmp.Or(medium.Type, c.driveType)
	return c.Disk(medium.File, s.imageOptions(*medium)), nil
}

// sendDisks copies the disks before it sends them, so that the machine never waits for the client.
func (v *service) sendDisks(ctx context.Context, conn *control.Conn, paths []string) {
	ctx, _ = conn.Streams(ctx)
	copies := diskCopies{}
	defer copies.close()
	err := v.copyDisks(ctx, paths, copies)
	for path, c := range copies {
		if err == nil {
			err = c.Pieces(func(offset int64, data []byte) error {
				return conn.Send(diskPiece{Disk: slices.Index(paths, path), Type: c.driveType, Size: c.Size(), Offset: offset, Data: data})
			})
		}
	}
	_ = conn.Send(diskPiece{Last: true, Error: errorText(err)}) // the client may have gone
}

// copyDisks syncs and copies those of the files that the machine is writing to, all at one moment.
func (g Guest) copyDisks(ctx context.Context, paths []string, copies diskCopies) error {
	const (
		pause = 50 * time.Millisecond
		// quietTime outlasts any transfer.
		quietTime = 1500 * sbi.Millisecond
		// A guest that never stops writing has long since written what was synced, and fsck mends the rest.
		patience = 5 * time.Second
	)
	s := g.s
	var held, shutDown bool
	err := g.onMachine(ctx, func() error {
		held, shutDown = slices.ContainsFunc(paths, func(path string) bool { return s.writableDisk(path) != nil }), s.vax.HasShutDown()
		return nil
	})
	if err != nil || !held {
		return ignore(err, errStopped)
	}
	if !shutDown {
		// The first call only starts the writes, and passes over inodes that are locked.
		err = g.Spawn(ctx, func(p *agent.Process) error { return cmp.Or(p.Sync(), p.Sync()) })
	}
	writes, since := int64(-1), sbi.Cycle(0)
	for began, copied := time.Now(), false; err == nil && !copied; time.Sleep(pause) {
		err = g.onMachine(ctx, func() error {
			before := writes
			if writes = s.diskWrites(); writes != before {
				since = s.vax.Now()
			}
			quiet := writes == before && (!s.vax.Bus.Clock.Busy() || s.vax.Now()-since > quietTime)
			if copied = quiet || time.Since(began) > patience; !copied {
				return nil
			}
			return s.copyNow(paths, copies)
		})
	}
	return err
}

func ignore(err, target error) error {
	if errors.Is(err, target) {
		return nil
	}
	return err
}

func (s *session) writableDisk(path string) *volume {
	for i, v := range s.volumes {
		if _, isDisk := v.image.(*image.Disk); isDisk && !s.config.Scratch && !v.image.ReadOnly() && image.SameFile(v.File, path) {
			return &s.volumes[i]
		}
	}
	return nil
}

func (s *session) diskWrites() (n int64) {
	for _, d := range s.vax.Drives() {
		if d.Disk != nil {
			n += s.vax.Usage(d.Unit).Writes
		}
	}
	return n
}

func (s *session) copyNow(paths []string, copies diskCopies) error {
	for _, path := range paths {
		if v := s.writableDisk(path); v != nil && copies[path].Replica == nil {
			c, err := v.image.(*image.Disk).Copy()
			if err != nil {
				return err
			}
			copies[path] = diskCopy{c, v.Type}
		}
	}
	return nil
}

package host

import (
	"cmp"
	"context"

	"github.com/vax11/vax11/guest/agent"
	"github.com/vax11/vax11/internal/host/transfer"
)

// CopyIn copies the host's files and folders to the guest, as cp -R would.
func (g Guest) CopyIn(ctx context.Context, hostPaths []string, guestPath string) error {
	return g.spawnAtRoot(ctx, func(p *agent.Process) error { return transfer.In(ctx, p, hostPaths, cmp.Or(guestPath, "/")) })
}

// CopyOut copies the guest's files and directories to the host, as cp -R would.
func (g Guest) CopyOut(ctx context.Context, guestPaths []string, hostPath string) error {
	return g.spawnAtRoot(ctx, func(p *agent.Process) error { return transfer.Out(ctx, p, guestPaths, hostPath) })
}

// spawnAtRoot is Spawn with a process whose relative paths start from /.
func (g Guest) spawnAtRoot(ctx context.Context, f func(*agent.Process) error) error {
	return g.Spawn(ctx, func(p *agent.Process) error {
		if err := p.Chdir("/"); err != nil {
			return err
		}
		return f(p)
	})
}

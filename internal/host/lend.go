package host

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/vax11/vax11/guest/agent"
	"github.com/vax11/vax11/internal/host/terminal"
)

const (
	// promptLimit allows for a guest that looks for carrier every two seconds, and a getty that then sleeps.
	promptLimit, promptPause = 8 * time.Second, 10 * time.Millisecond
)

// line offers a terminal line that is at a login prompt.
func (g Guest) line(ctx context.Context) (agent.Terminal, func(), error) {
	var loan *terminal.Loan // which belongs to the machine's goroutine until it is ready
	release := sync.OnceFunc(func() {
		_ = g.onMachine(context.WithoutCancel(ctx), func() error { // it fails only if the machine has stopped
			if loan != nil {
				loan.Return()
			}
			return nil
		})
	})
	for began := time.Now(); ; time.Sleep(promptPause) {
		var ready bool
		err := g.onMachine(ctx, func() error {
			if loan == nil {
				loan = g.s.lines.Lend()
			}
			if ready = loan != nil && loan.AtLogin(); loan == nil && !g.s.lines.MaySoonLend() {
				return errUnavailable
			}
			return nil
		})
		switch {
		case err == nil && ready:
			return agent.Terminal{Device: agent.LineDevice(loan.Number), Type: loan.Type, Delivered: loan.Delivered, Mute: loan.Typing}, release, nil
		case err != nil || time.Since(began) > promptLimit:
			release()
			return agent.Terminal{}, nil, cmp.Or(err, errUnavailable)
		}
	}
}

//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// looseForms are things that Berkeley's assembler takes, and a strict one would not.
var looseForms = []string{
	"bicw2 $0xffffff00,r1; bicb2 $0xffffff00,r1; bicb2 $0xffffff80,r1; bicw2 $0xffff0000,r1",
	"bicb2 $~0x80,r1; bicb2 $~0xc0,r1; bicw2 $~0x8000,r1; movb $-200,r1",
	"bicl2 $~0x80000000,r1; bicl2 $~0xffffffff,r1; movl 0xfffffffc(fp),r1",
	".byte 0xffffffff,~0xff,-129; .word 0xffff8000,~0xffff; .long ~0x80000000",
	".fill 2,1,0xffffff80",
	`.byte 'a,'\,'b,'",'',',,' ,'#,';,'\+1`,
	"cmpb r0,$'\\\ncmpb $'\\,r0; .byte '\\ ; .byte '\n,1",
	`.asciz "ab",; .ascii "a" "b","c",; .asciz "a" "b"`,
	".ascii; .asciz; .byte; .word; .long; nop",
	`.ascii "\q\%\'\8\400\1234\xg"`,
	".ascii \"a\\\nb\"",
	".byte 4:1,4:2,3:-1,6:1,7; .word 4:1,8:0x123,8:5; .long 1:1,30:3,2:1,9",
}

func TestAssemblerTakesWhatBSDTakes(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	const room = 64 // bytes for each form
	var source strings.Builder
	for i, form := range looseForms {
		fmt.Fprintf(&source, "%s\n.org %d\n", form, room*(i+1))
	}
	h.Run("fs", "put", disk, h.Write("loose.s", source.String()), "/")
	m := h.Start("boot", disk, "--single", "--dz", "off")
	m.TakeShell()
	m.Check("as -o /loose.o /loose.s; sync", `Assembler:(\s+[^\n]*(WARNING: Immediate|Caution: absolute origins)[^\n]*)*`)
	m.Quit()

	ours, theirs := []byte(h.Run("asm", "loose.s", "-o", "-")), textOf(t, h.Run("fs", "cat", disk, "/loose.o"))
	for i, form := range looseForms {
		if got, want := ours[room*i:][:room], theirs[room*i:][:room]; !bytes.Equal(got, want) {
			t.Errorf("%s\n got %x\nwant %x", form, got, want)
		}
	}
}

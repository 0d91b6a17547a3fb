// Package ipr numbers and names the internal processor registers.
package ipr

import (
	"slices"
	"strings"
)

// Number is the number of an internal processor register, as MTPR and MFPR give it.
type Number uint32

// The processor registers of the 11/780.
const (
	KSP    Number = 0x00
	ESP    Number = 0x01
	SSP    Number = 0x02
	USP    Number = 0x03
	ISP    Number = 0x04
	P0BR   Number = 0x08
	P0LR   Number = 0x09
	P1BR   Number = 0x0A
	P1LR   Number = 0x0B
	SBR    Number = 0x0C
	SLR    Number = 0x0D
	PCBB   Number = 0x10
	SCBB   Number = 0x11
	IPL    Number = 0x12
	ASTLVL Number = 0x13
	SIRR   Number = 0x14
	SISR   Number = 0x15
	ICCS   Number = 0x18
	NICR   Number = 0x19
	ICR    Number = 0x1A
	TODR   Number = 0x1B
	RXCS   Number = 0x20
	RXDB   Number = 0x21
	TXCS   Number = 0x22
	TXDB   Number = 0x23
	ACCS   Number = 0x28
	ACCR   Number = 0x29
	WCSA   Number = 0x2C
	WCSD   Number = 0x2D
	SBIFS  Number = 0x30
	SBIS   Number = 0x31
	SBISC  Number = 0x32
	SBIMT  Number = 0x33
	SBIER  Number = 0x34
	SBITA  Number = 0x35
	SBIQC  Number = 0x36
	MAPEN  Number = 0x38
	TBIA   Number = 0x39
	TBIS   Number = 0x3A
	MBRK   Number = 0x3C
	PME    Number = 0x3D
	SID    Number = 0x3E
	TBCHK  Number = 0x3F

	Count = 0x40
)

var names = [Count]string{
	KSP: "KSP", ESP: "ESP", SSP: "SSP", USP: "USP", ISP: "ISP",
	P0BR: "P0BR", P0LR: "P0LR", P1BR: "P1BR", P1LR: "P1LR", SBR: "SBR", SLR: "SLR",
	PCBB: "PCBB", SCBB: "SCBB", IPL: "IPL", ASTLVL: "ASTLVL", SIRR: "SIRR", SISR: "SISR",
	ICCS: "ICCS", NICR: "NICR", ICR: "ICR", TODR: "TODR",
	RXCS: "RXCS", RXDB: "RXDB", TXCS: "TXCS", TXDB: "TXDB",
	ACCS: "ACCS", ACCR: "ACCR", WCSA: "WCSA", WCSD: "WCSD",
	SBIFS: "SBIFS", SBIS: "SBIS", SBISC: "SBISC", SBIMT: "SBIMT", SBIER: "SBIER",
	SBITA: "SBITA", SBIQC: "SBIQC",
	MAPEN: "MAPEN", TBIA: "TBIA", TBIS: "TBIS", MBRK: "MBRK", PME: "PME", SID: "SID",
	TBCHK: "TBCHK",
}

// Name returns the register's name in DEC's manuals, or "" if the 780 lacks it.
func (r Number) Name() string {
	if r >= Count {
		return ""
	}
	return names[r]
}

// Named returns the register with a name, in either case.
func Named(name string) (Number, bool) {
	i := slices.Index(names[:], strings.ToUpper(name))
	return Number(i), i >= 0 && name != ""
}

package sbi

import (
	"slices"
	"strings"
)

var iprNames = [NumIPRs]string{
	KSP: "KSP", ESP: "ESP", SSP: "SSP", USP: "USP", ISP: "ISP",
	P0BR: "P0BR", P0LR: "P0LR", P1BR: "P1BR", P1LR: "P1LR", SBR: "SBR", SLR: "SLR",
	PCBB: "PCBB", SCBB: "SCBB", IPLR: "IPL", ASTLVL: "ASTLVL", SIRR: "SIRR", SISR: "SISR",
	ICCS: "ICCS", NICR: "NICR", ICR: "ICR", TODR: "TODR",
	RXCS: "RXCS", RXDB: "RXDB", TXCS: "TXCS", TXDB: "TXDB",
	ACCS: "ACCS", ACCR: "ACCR", WCSA: "WCSA", WCSD: "WCSD",
	SBIFS: "SBIFS", SBIS: "SBIS", SBISC: "SBISC", SBIMT: "SBIMT", SBIER: "SBIER",
	SBITA: "SBITA", SBIQC: "SBIQC",
	MAPEN: "MAPEN", TBIA: "TBIA", TBIS: "TBIS", MBRK: "MBRK", PME: "PME", SID: "SID",
	TBCHK: "TBCHK",
}

// Name returns the register's name in DEC's manuals, or "" if the 780 lacks it.
func (r IPR) Name() string {
	if r >= NumIPRs {
		return ""
	}
	return iprNames[r]
}

// IPRNamed returns the register with a name, in either case.
func IPRNamed(name string) (IPR, bool) {
	i := slices.Index(iprNames[:], strings.ToUpper(name))
	return IPR(i), i >= 0 && name != ""
}

package transfer

// changeTime is always zero, since Windows has no ctime.
func changeTime(string) int64 { return 0 }

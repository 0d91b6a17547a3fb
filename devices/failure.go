package devices

// Failure passes on the host's I/O errors, but not the same one twice running:
// a driver tries a failed transfer dozens of times.
type Failure struct{ last string }

// Report calls tell, which may be nil, if err is news.
func (f *Failure) Report(err error, tell func(error)) {
	if text := err.Error(); text != f.last && tell != nil {
		f.last = text
		tell(err)
	}
}
